"""What the client commands share in reading arguments and printing."""

import sys
from collections.abc import Sequence
from datetime import datetime
from typing import Any

import typer
from typer.core import TyperGroup


class _ListsByDefault(TyperGroup):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        if not args or (args[0].startswith("-") and args[0] != "--help"):
            args = ["list", *args]
        return super().parse_args(ctx, args)


def add_group(commands: typer.Typer, name: str, summary: str) -> typer.Typer:
    """Subcommands, of which `list` may be left out."""
    group = typer.Typer(cls=_ListsByDefault, help=summary)
    commands.add_typer(group, name=name)
    return group


def print_table(titles: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    from rich.console import Console
    from rich.table import Column, Table
    from rich.text import Text

    table = Table(*(Column(title, overflow="fold") for title in titles), box=None, pad_edge=False)
    for row in rows:
        table.add_row(*(Text("-" if cell is None else str(cell)) for cell in row))
    # In a pipe, a row stays one line, for grep and its like.
    Console(width=None if sys.stdout.isatty() else 10_000).print(table)


def local_time(moment: str | None) -> str | None:
    return moment and f"{datetime.fromisoformat(moment).astimezone():%Y-%m-%d %H:%M}"
