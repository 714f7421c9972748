"""`sayso enroll` and `sayso verify`."""

from pathlib import Path
from typing import Annotated

import typer

from app.cli.client import DEFAULT_URL, AsJson, Client, Exit, Json, Key, Url, given
from app.cli.terminal import local_time
from core.audio.headerless import Encoding
from core.verification.methods import Enhancer, Scorer

commands = typer.Typer()

EXITS = {"accept": Exit.DONE, "reject": Exit.REJECTED, "inconclusive": Exit.INCONCLUSIVE}

SpeakerId = Annotated[str, typer.Argument(metavar="SPEAKER", help="The speaker's id.")]
PhraseId = Annotated[str, typer.Option("--phrase", help="The passphrase's name, not its words.")]
Channel = Annotated[int | None, typer.Option(help="The speaker's channel of a call, from 0.")]
RawEncoding = Annotated[Encoding | None, typer.Option(help="Of audio with no header.")]
RawRate = Annotated[int | None, typer.Option(help="Of audio with no header, in Hz.")]


def _heard(quality: Json) -> str:
    if quality["snr_db"] is None:
        return "no speech"
    return f"{quality['speech_seconds']:.1f} s of speech, SNR {quality['snr_db']:.0f} dB"


def outcome(verdict: Json) -> str:
    return ": ".join(filter(None, [verdict["decision"], verdict["reason"]]))


def explained(verdict: Json) -> list[str]:
    lines = [outcome(verdict)]
    if verdict["score"] is not None:
        against = f"{verdict['score']:.2f}, threshold {verdict['threshold']:.2f}"
        lines.append(f"  Score {against} ({verdict['enhancer']} + {verdict['scorer']})")
    lines.append(f"  Heard {_heard(verdict['quality'])}")
    return [*lines, "  Kept as an added take"] if verdict["learned"] else lines


@commands.command()
def enroll(
    speaker: SpeakerId,
    files: Annotated[list[Path], typer.Argument(help="Takes of the passphrase: usually 3 to 10.")],
    phrase: PhraseId = "default",
    replace: Annotated[bool, typer.Option("--replace", help="Replace an enrolment.")] = False,
    consent: Annotated[str | None, typer.Option(help="Their consent, stored as text.")] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only check the takes.")] = False,
    channel: Channel = None,
    encoding: RawEncoding = None,
    sample_rate: RawRate = None,
    url: Url = DEFAULT_URL,
    key: Key = None,
    as_json: AsJson = False,
) -> None:
    """Enrol a speaker with a running service."""
    client = Client(url, key, as_json)
    fields = given(speaker_id=speaker, phrase_id=phrase, replace=replace, consent=consent)
    fields |= given(dry_run=dry_run)
    fields |= given(channel=channel, encoding=encoding, sample_rate=sample_rate)
    takes = [client.upload("files", file) for file in files]
    made = client.call("POST", "enroll", data=fields, files=takes)
    client.show(
        made,
        "The takes are good. Nothing was stored."
        if dry_run
        else f"Enrolled {made['speaker_id']}, passphrase {made['phrase_id']}.",
        *(f"  Take {number}: {_heard(take)}" for number, take in enumerate(made["takes"], 1)),
    )


@commands.command()
def verify(
    speaker: SpeakerId,
    file: Annotated[Path, typer.Argument(help="One try at the passphrase; - for standard input.")],
    phrase: PhraseId = "default",
    enhancer: Annotated[Enhancer | None, typer.Option(help="By default, the service's.")] = None,
    scorer: Annotated[Scorer | None, typer.Option(help="By default, the service's.")] = None,
    noise: Annotated[str, typer.Option(help="A noise dictionary's name.")] = "auto",
    reference: Annotated[str | None, typer.Option(help="Your own id for the attempt.")] = None,
    false_accept_rate: Annotated[float | None, typer.Option(help="For this try only.")] = None,
    learn: Annotated[bool, typer.Option("--learn", help="Keep a clear accept as a take.")] = False,
    channel: Channel = None,
    encoding: RawEncoding = None,
    sample_rate: RawRate = None,
    url: Url = DEFAULT_URL,
    key: Key = None,
    as_json: AsJson = False,
) -> None:
    """Verify one recording with a running service.

    Exits with 0 if accepted, 1 if rejected, 2 if the request is at fault, 3 if inconclusive,
    4 if the speaker is locked out or suspended, and 5 if the service is unavailable.
    """
    client = Client(url, key, as_json)
    method = given(
        enhancer=enhancer, scorer=scorer, noise=noise, false_accept_rate=false_accept_rate
    )
    fields = given(speaker_id=speaker, phrase_id=phrase, reference=reference, learn=learn)
    fields |= given(channel=channel, encoding=encoding, sample_rate=sample_rate)
    reply = client.call("POST", "verify", data=fields | method, files=[client.upload("file", file)])
    lines = explained(reply)
    if reply["reason"] and reply["attempts_remaining"] is not None:
        lines.append(f"  Tries left: {reply['attempts_remaining']}")
    if reply["locked_until"]:
        lines.append(f"  Locked until {local_time(reply['locked_until'])}")
    client.show(reply, *lines)
    raise typer.Exit(EXITS[reply["decision"]])
