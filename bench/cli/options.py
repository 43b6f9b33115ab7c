"""Options that several commands share."""

import re
from pathlib import Path
from typing import Annotated

from typer import Option

from bench.errors import BenchError

DEFAULT_CACHE = Path(".bench")
PROTOCOL_HELP = "smoke, quick, paper, or a file that extends one."
SEED_HELP = "Seeds training, never data or folds."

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
Data = Annotated[
    Path | None, Option(metavar="PATH", help="Labelled notes. Alone, they make a suite.")
]
Corpus = Annotated[Path | None, Option(metavar="PATH", help="Unlabelled notes to pretrain on.")]
Protocol = Annotated[str, Option(metavar="NAME|FILE", help=PROTOCOL_HELP)]
Tasks = Annotated[str, Option(metavar="LIST", help="Only these tasks.")]
Split = Annotated[
    str | None,
    Option(
        metavar="WAY",
        help="What is tested: folds, single, given, by=FIELD or after=DATE.",
        show_default="the suite's, or folds",
    ),
]
Seed = Annotated[int, Option(metavar="N", help=SEED_HELP)]
Device = Annotated[str, Option(metavar="D", help="auto, cpu, mps, cuda or cuda:N.")]
Precision = Annotated[
    str | None,
    Option(
        metavar="P",
        help="float32, bfloat16, or auto for bfloat16 where it is faster.",
        show_default="the board's; else float32 on a CPU",
    ),
]
Cache = Annotated[Path, Option(metavar="DIR", help="Where finished jobs are kept. Holds notes.")]
Columns = Annotated[
    str,
    Option(
        metavar="FIELD=COLUMN,...",
        help="Your names for our fields, such as text=BODY,patient=MRN.",
        show_default=False,
    ),
]


def parse_columns(text: str) -> dict[str, str]:
    """Map our fields to the user's columns. An empty column says that the notes lack the field."""
    columns: dict[str, str] = {}
    # A comma starts a new pair only before `field=`, since a column's name may hold one.
    for pair in filter(str.strip, re.split(r",(?=[^,=]*=|\s*$)", text)):
        field, equals, column = (part.strip() for part in pair.partition("="))
        if not (field and equals):
            raise BenchError("--columns takes FIELD=COLUMN pairs, such as text=BODY,patient=MRN")
        if field.lower() in columns:
            raise BenchError(f"--columns names '{field}' twice")
        columns[field.lower()] = column
    return columns
