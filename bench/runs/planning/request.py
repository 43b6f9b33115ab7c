"""What the user asked for, before any of it is looked up."""

import re
import shlex
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, fields
from os import fspath
from pathlib import Path
from typing import Any, Self

from bench.errors import BenchError, suggestion
from bench.notes.in_memory import Notes, as_notes
from bench.runs.planning.protocol import DEFAULT_PROTOCOL
from bench.tasks.splitters import parse_split

_COUNTS = ("seeds", "threads", "workers", "pretraining_processes")
_PRECISIONS = ("auto", "float32", "bfloat16")
_SET_BY_LIKE = (
    *("protocol", "arms", "tasks", "split", "train_patients"),
    *("seed", "seeds", "baselines"),
)
_MOST, _MOST_SIZES = 1024, 20
_SEED_LIMIT = 2**63
"""A board stores seeds as 64-bit integers."""


@dataclass(frozen=True)
class Request:
    """The options of `bench run`, which `bench.run` documents."""

    encoders: tuple[str, ...]
    suite: str | None = None
    data: Notes | None = None
    corpus: Notes | None = None
    columns: Mapping[str, str] = field(default_factory=dict)
    """The user's name for a column of `data` and `corpus`, by ours."""
    protocol: str = DEFAULT_PROTOCOL
    arms: tuple[str, ...] = ()
    tasks: tuple[str, ...] = ()
    split: str | None = None
    """None for the suite's own, or else the protocol's."""
    train_patients: tuple[int | None, ...] = (None,)
    """How many patients each row of an arm trains on. None is all of them."""
    seed: int = 0
    seeds: int = 1
    baselines: tuple[str, ...] | None = None
    """None for the suite's own."""
    out: Path | None = None
    cache: Path = Path(".bench")
    time_limit: float | None = None
    """In seconds."""
    device: str | None = None
    precision: str | None = None
    """None for that of the board, or else of the device."""
    precision_of: Path | None = None
    threads: int | None = None
    workers: int | None = None
    scheduler: str | None = None
    pretraining_processes: int = 1
    keep_weights: Path | None = None
    like: Path | None = None
    """A board whose rows and settings to take."""

    def __post_init__(self) -> None:
        if not (self.encoders or self.like) and self.baselines in (None, (), ("none",)):
            raise BenchError("Name at least one encoder, as in --encoder bert-tiny.")
        for name in (*_COUNTS, "time_limit"):
            option, value = f"--{name.replace('_', '-')}", getattr(self, name)
            if value is not None and not value > 0:
                raise BenchError(f"{option} must be above 0.")
            if value and name in _COUNTS and not (value <= _MOST and value == int(value)):
                raise BenchError(f"{option} must be a whole number, {_MOST:,} at most.")
        most = _SEED_LIMIT - self.seeds
        if not (0 <= self.seed <= most and self.seed == int(self.seed)):
            raise BenchError(f"--seed must be a whole number from 0 to {most}.")
        if self.precision not in (None, *_PRECISIONS):
            advice = suggestion(str(self.precision), _PRECISIONS)
            raise BenchError(f"'{self.precision}' is not a precision. {advice}")
        if self.precision and self.precision_of:
            raise BenchError("Give --precision or --precision-of, not both.")
        if self.workers and self.scheduler:
            raise BenchError("Give --workers or --scheduler, not both.")

    @classmethod
    def from_options(cls, options: Mapping[str, Any]) -> Self:
        """Build a request from the arguments of a command or of `bench.run`, by their names.

        Other names are ignored. Lists may be comma-separated strings, and paths may be strings.
        """
        given = {f.name: options[f.name] for f in fields(cls) if options.get(f.name) is not None}
        if "like" in given:
            _refuse_beside_like(given)
        for convert, names in _CONVERSIONS.items():
            given |= {name: convert(given[name]) for name in names if name in given}
        return cls(**given)

    def command(self, encoder: str | None, *selection: str, patients: int | None = None) -> str:
        """Return the command that makes one row again. It goes on a board, so it has no path."""
        options = {
            "--encoder": encoder,
            "--suite": self.suite and Path(self.suite).name,
            "--data": self.data and "DATA",
            "--corpus": self.corpus and "CORPUS",
            "--columns": self.columns and "COLUMNS",
            "--protocol": Path(self.protocol).name,
            "--tasks": ",".join(self.tasks),
            "--split": self.split,
            "--train-patients": patients,
            "--seed": self.seed,
            "--seeds": self.seeds > 1 and self.seeds,
            "--pretraining-processes": self.pretraining_processes > 1
            and self.pretraining_processes,
        }
        given = [str(word) for option in options.items() if option[1] for word in option]
        return shlex.join(["bench", "run", *given, *selection])


def _refuse_beside_like(given: Mapping[str, Any]) -> None:
    if stated := [name for name in _SET_BY_LIKE if given.get(name, "") not in ("", (), [])]:
        listed = ", ".join(f"--{name.replace('_', '-')}" for name in stated)
        raise BenchError(f"--like takes its settings from the board. Leave out {listed}.")


def split_list(words: str | Sequence[str]) -> tuple[str, ...]:
    """Return the names in a comma-separated string, or in a list."""
    listed = words.split(",") if isinstance(words, str) else words
    return tuple(word.strip() for word in listed if word.strip())


def checked_split(text: object) -> str:
    """Return the value of `--split` in its usual spelling. Raise `BenchError` if it is none."""
    try:
        return str(parse_split(str(text)))
    except ValueError as error:
        raise BenchError(f"--split {text}: {error}.") from None


def parse_sizes(given: object) -> tuple[int | None, ...]:
    """Return the sizes that `--train-patients` lists, smallest first, with None for `all`."""
    listed = given if isinstance(given, Iterable) else [given]
    words = split_list(given if isinstance(given, str) else [str(each) for each in listed])
    numbers = {word for word in words if word.lower() != "all"}
    if not all(re.fullmatch(r"[1-9][0-9]{0,8}", word) for word in numbers):
        raise BenchError("--train-patients takes whole numbers above 0, or all: 25,50,100,all")
    if len(numbers) > _MOST_SIZES:
        raise BenchError(f"--train-patients takes {_MOST_SIZES} numbers at most.")
    whole = not words or numbers != set(words)
    return (*sorted(map(int, numbers)), *[None] * whole)


_CONVERSIONS: dict[Callable[[Any], object], tuple[str, ...]] = {
    fspath: ("suite", "protocol"),
    checked_split: ("split",),
    as_notes: ("data", "corpus"),
    parse_sizes: ("train_patients",),
    Path: ("out", "cache", "keep_weights", "precision_of", "like"),
    split_list: ("arms", "tasks", "baselines"),
}
