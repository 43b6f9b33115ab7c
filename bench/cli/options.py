"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Option

DEFAULT_CACHE = Path(".bench")

Encoders = Annotated[
    list[str] | None,
    Option(
        "--encoder",
        metavar="E",
        help="A registry name, a Hub id or a folder; NAME=SOURCE names its rows. Repeatable.",
    ),
]
Suite = Annotated[
    str | None, Option(metavar="NAME|FILE", help="The suite.", show_default="ophthalmology")
]
Cache = Annotated[Path, Option(metavar="DIR", help="Where finished jobs are kept. Holds notes.")]
