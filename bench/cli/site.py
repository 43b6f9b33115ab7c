"""`bench site`."""

from pathlib import Path
from typing import Annotated

import typer

from bench.cli import console


def command(
    boards: Annotated[list[Path], typer.Argument(metavar="BOARD...", help="Boards' folders.")],
    out: Annotated[
        Path, typer.Option(metavar="DIR", help="A new folder, or an earlier site to replace.")
    ],
) -> None:
    """Build a static site that ranks encoders across boards."""
    from bench.leaderboards.site.build import build_site

    console.notify(f"Wrote {build_site(boards, out, console.notify)}")
