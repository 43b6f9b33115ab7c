"""`bench cache`: see what the cache holds, and make it smaller."""

import re
import time
from collections import defaultdict
from typing import Annotated

from rich.filesize import decimal
from typer import Option, Typer

from bench.cli import options
from bench.cli.console import out
from bench.cli.durations import parse_duration
from bench.counts import counted
from bench.errors import BenchError

app = Typer(no_args_is_help=True, help="See what the cache holds, and make it smaller.")


@app.command()
def show(cache: options.Cache = options.DEFAULT_CACHE) -> None:
    """List the cache's size by kind of job."""
    from tabulate import tabulate

    from bench.runs.jobs.cache import Cache

    sizes = defaultdict(list)
    for stored in Cache(cache).contents():
        sizes[stored.kind if stored.finished else "unfinished"].append(stored.size)
    rows = sorted(sizes.items(), key=lambda row: -sum(row[1]))
    rows.append(("all", [size for each in sizes.values() for size in each]))
    table = [(kind, f"{len(each):,}", decimal(sum(each))) for kind, each in rows]
    align = ("left", "right", "right")
    out.print(tabulate(table, ("kind", "jobs", "size"), colalign=align, disable_numparse=True))


@app.command()
def prune(
    cache: options.Cache = options.DEFAULT_CACHE,
    older_than: Annotated[
        str | None, Option(metavar="TIME", help="Remove what no run has used for 30d, say.")
    ] = None,
    max_size: Annotated[
        str | None, Option(metavar="SIZE", help="Remove the longest unused, down to 20GB, say.")
    ] = None,
    everything: Annotated[
        bool, Option("--all", help="Remove every job, and so all text of your notes.")
    ] = False,
) -> None:
    """Remove jobs. Boards are untouched, and a run that needs a job does it again."""
    from bench.runs.jobs.cache import Cache

    if not (older_than or max_size or everything):
        raise BenchError("Say what to remove: --older-than, --max-size or --all.")
    before = time.time() - parse_duration(older_than) if older_than else 0
    room = -1 if everything else _parse_size(max_size) if max_size else float("inf")
    removed = Cache(cache).prune(before, room)
    out.print(f"Removed {counted(len(removed), 'job')}, {decimal(sum(s.size for s in removed))}.")


def _parse_size(text: str) -> float:
    match = re.fullmatch(r"(\d+(?:\.\d+)?)\s*([kmgt])b?", text.lower())
    if not match:
        raise BenchError(f"'{text}' is not a size. Write it like 500MB or 20GB.")
    return float(match[1]) * 1000.0 ** ("kmgt".index(match[2]) + 1)
