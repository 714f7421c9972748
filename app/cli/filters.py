"""The options that narrow a listing or a count."""

from typing import Annotated

import typer

Speaker = Annotated[str | None, typer.Option(help="Only this speaker's.")]
Phrase = Annotated[str | None, typer.Option(help="Only this passphrase's.")]
Reference = Annotated[str | None, typer.Option(help="Your own id for the request.")]
KeyId = Annotated[str | None, typer.Option(help="Only those sent with this key.")]
Rate = Annotated[float | None, typer.Option(help="Only those decided at this rate.")]
Since = Annotated[str | None, typer.Option(help="A date or a time, as 2030-01-31T09:00.")]
Until = Annotated[str | None, typer.Option(help="Not included, so a date leaves that day out.")]
TimeZone = Annotated[str, typer.Option(help="Of dates and times, as Europe/Paris.")]
Limit = Annotated[int, typer.Option(min=1, help="How many of the newest.")]
