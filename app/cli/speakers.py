"""`sayso speakers`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from app.cli.client import DEFAULT_URL, AsJson, Client, Columns, Json, Key, Url, given
from app.cli.terminal import add_group, local_time
from app.cli.voice import Channel, PhraseId, RawEncoding, RawRate, SpeakerId

commands = typer.Typer()
speakers = add_group(commands, "speakers", "List, suspend, unlock, export and erase speakers.")


def _state(speaker: Json) -> str:
    lock = speaker["lock"]
    if lock["suspended"]:
        return f"suspended: {' '.join((lock['suspension_reason'] or '').split())}"
    if lock["locked"]:
        return f"locked until {local_time(lock['locked_until'])}"
    return f"open, {lock['failures']} failed"


COLUMNS: Columns = {
    "Speaker": lambda speaker: speaker["speaker_id"],
    "Passphrases": lambda speaker: ", ".join(each["phrase_id"] for each in speaker["phrases"]),
    "Enrolled": lambda speaker: local_time(speaker["created_at"]),
    "Last used": lambda speaker: local_time(speaker["last_used_at"]),
    "State": _state,
}


@speakers.command("list")
def list_speakers(
    prefix: Annotated[str | None, typer.Option(help="Only ids that start so.")] = None,
    locked: Annotated[bool, typer.Option("--locked", help="Only the locked or suspended.")] = False,
    url: Url = DEFAULT_URL,
    key: Key = None,
    as_json: AsJson = False,
) -> None:
    """List the enrolled speakers (the default)."""
    client = Client(url, key, as_json)
    found = client.every("speakers", prefix=prefix, locked=locked or None)
    client.show_all(list(found), COLUMNS, "No speakers.")


@speakers.command()
def show(
    speaker: SpeakerId, url: Url = DEFAULT_URL, key: Key = None, as_json: AsJson = False
) -> None:
    """Show one speaker's passphrases and lock."""
    client = Client(url, key, as_json)
    found = client.call("GET", "speakers", speaker)
    phrases = (
        f"  {each['phrase_id']}: {len(each['takes'])} takes and {len(each['added_takes'])} added, "
        f"{local_time(each['enrolled_at'])}, "
        + ("with consent" if each["consent_at"] else "no consent recorded")
        for each in found["phrases"]
    )
    client.show(found, f"{found['speaker_id']}: {_state(found)}", *phrases)


@speakers.command()
def suspend(
    speaker: SpeakerId,
    reason: Annotated[str, typer.Option(help="For the help desk and the audit trail.")],
    url: Url = DEFAULT_URL,
    key: Key = None,
    as_json: AsJson = False,
) -> None:
    """Refuse a speaker's logins until they are unlocked."""
    client = Client(url, key, as_json)
    lock = client.call("PUT", "speakers", speaker, "lock", json={"reason": reason})
    client.show(lock, f"Suspended {speaker}.")


@speakers.command()
def unlock(
    speaker: SpeakerId,
    reason: Annotated[str | None, typer.Option(help="For the audit trail.")] = None,
    url: Url = DEFAULT_URL,
    key: Key = None,
    as_json: AsJson = False,
) -> None:
    """Lift a lockout or a suspension, and forget the failures."""
    client = Client(url, key, as_json)
    client.send("DELETE", "speakers", speaker, "lock", params=given(reason=reason))
    client.show({"unlocked": speaker}, f"Unlocked {speaker}.")


@speakers.command()
def consent(
    speaker: SpeakerId,
    text: Annotated[str, typer.Argument(help="What they agreed to.")],
    url: Url = DEFAULT_URL,
    key: Key = None,
    as_json: AsJson = False,
) -> None:
    """Record a renewed consent."""
    client = Client(url, key, as_json)
    made = client.call("POST", "speakers", speaker, "consents", json={"text": text})
    client.show(made, f"Recorded the consent of {speaker}.")


@speakers.command()
def add_take(
    speaker: SpeakerId,
    file: Annotated[Path, typer.Argument(help="A take of the passphrase; - for standard input.")],
    phrase: PhraseId = "default",
    channel: Channel = None,
    encoding: RawEncoding = None,
    sample_rate: RawRate = None,
    url: Url = DEFAULT_URL,
    key: Key = None,
    as_json: AsJson = False,
) -> None:
    """Add a take that you know to be theirs to a voiceprint."""
    client = Client(url, key, as_json)
    fields = given(channel=channel, encoding=encoding, sample_rate=sample_rate)
    target = ("speakers", speaker, "phrases", phrase, "takes")
    held = client.call("POST", *target, data=fields, files=[client.upload("file", file)])
    client.show(held, f"Added. Takes added to {phrase} of {speaker}: {len(held['added_takes'])}.")


@speakers.command()
def drop_takes(
    speaker: SpeakerId,
    phrase: PhraseId = "default",
    url: Url = DEFAULT_URL,
    key: Key = None,
    as_json: AsJson = False,
) -> None:
    """Drop a voiceprint's added takes, which leaves it as it was enrolled."""
    client = Client(url, key, as_json)
    client.send("DELETE", "speakers", speaker, "phrases", phrase, "takes")
    client.show({"dropped": speaker, "phrase_id": phrase}, "Dropped the added takes.")


@speakers.command()
def export(
    speaker: SpeakerId,
    file: Annotated[Path, typer.Argument(help="A new zip file.")],
    url: Url = DEFAULT_URL,
    key: Key = None,
    as_json: AsJson = False,
) -> None:
    """Save all that is held on a person, not encrypted."""
    client = Client(url, key, as_json)
    client.save(client.send("GET", "speakers", speaker, "export"), file)


@speakers.command()
def delete(
    speaker: SpeakerId,
    phrase: Annotated[str | None, typer.Option(help="Only this passphrase.")] = None,
    yes: Annotated[bool, typer.Option("--yes", help="Do not ask first.")] = False,
    url: Url = DEFAULT_URL,
    key: Key = None,
    as_json: AsJson = False,
) -> None:
    """Erase a speaker, or one of their passphrases, for good."""
    client = Client(url, key, as_json)
    what = speaker if phrase is None else f"the passphrase {phrase} of {speaker}"
    if not yes and not (sys.stdin.isatty() and typer.confirm(f"Erase {what}?", err=True)):
        client.fail("not_confirmed", "Nothing was erased. Add --yes to erase without a question.")
    reply, lines = {"erased": speaker, "phrase_id": phrase}, [f"Erased {what}."]
    if phrase is None:
        receipt = client.request("DELETE", "speakers", speaker).headers["Erasure-Receipt"]
        reply["receipt"] = receipt
        lines.append(f"To prove it later: sayso speakers erasure {receipt}")
    else:
        client.send("DELETE", "speakers", speaker, "phrases", phrase)
    client.show(reply, *lines)


@speakers.command()
def erasure(
    receipt: Annotated[str, typer.Argument(help="As `sayso speakers delete` printed it.")],
    url: Url = DEFAULT_URL,
    key: Key = None,
    as_json: AsJson = False,
) -> None:
    """Prove that a speaker was erased, and when."""
    client = Client(url, key, as_json)
    found = client.call("GET", "erasures", receipt)
    client.show(found, f"Erased on {local_time(found['erased_at'])}.")
