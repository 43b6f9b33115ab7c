"""A protocol: the budgets and hyperparameters of a run. It never depends on the hardware."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self, TypeVar

from pydantic import ValidationError

from bench.arms import DEFAULT_MODES, MODES, Mode
from bench.definitions import find_definition, read_extending
from bench.digests import digest
from bench.errors import BenchError
from bench.leaderboards.results import ProtocolRecord
from bench.tasks.suite import Suite
from bench.training.settings import DocumentSettings, EntitySettings, Settings

DEFAULT_PROTOCOL = "quick"

_Section = TypeVar("_Section", Settings, DocumentSettings, EntitySettings)


@dataclass(frozen=True)
class Protocol:
    """A protocol's name and its validated settings."""

    name: str
    settings: Settings
    follows_suite: bool = False
    """Whether its file leaves the letter case of documents to the suite."""
    tags: bool = False
    """Whether a board records its section `[entities]`. Only one with such a task does."""

    @property
    def record(self) -> ProtocolRecord:
        """What a board of the default modes stores of the protocol."""
        return self.record_with(())

    def record_with(self, modes: Iterable[Mode]) -> ProtocolRecord:
        """Return what a board stores of the protocol, if it has rows in `modes` too."""
        # Without defaults and unused modes, what a later release adds leaves the digest as it was.
        unused = {m.section for m in MODES} - {m.section for m in (*DEFAULT_MODES, *modes)}
        left_out = dict.fromkeys(["description", *unused], True)
        inner = {"documents": unused, "entities": unused if self.tags else True}
        exclude: dict[str, Any] = left_out | inner
        stated = self.settings.model_dump(mode="json", exclude=exclude, exclude_defaults=True)
        # Until a suite settles it, letter case counts as it does where there are no documents.
        documents = stated["documents"] | {"lower_case": bool(self.settings.documents.lower_case)}
        settled = digest(stated | {"documents": documents})
        return ProtocolRecord(name=self.name, digest=settled, settings=stated)

    def for_suite(self, suite: Suite) -> Self:
        """Return the protocol with the sections that `suite` reads, and with its letter case."""
        sections = [self.settings.section(task.kind) for task in suite.tasks]
        own = replace(self, tags=any(section is self.settings.entities for section in sections))
        if not self.follows_suite:
            return own
        has_documents = any(section is self.settings.documents for section in sections)
        return own.with_lower_case(suite.definition.lower_case or not has_documents)

    def with_lower_case(self, lower_case: bool) -> Self:
        """Return the protocol with documents lower-cased, or left as they are."""
        documents = self.settings.documents.model_copy(update={"lower_case": lower_case})
        return replace(self, settings=self.settings.model_copy(update={"documents": documents}))


def builtin_protocols() -> dict[str, Path]:
    """Return the file of each built-in protocol, by name."""
    return {
        path.stem: path for path in sorted(Path(__file__).with_name("protocols").glob("*.toml"))
    }


def load_protocol(name: str) -> Protocol:
    """Load a built-in protocol by its name, or a user's by its path."""
    known = builtin_protocols()
    path = find_definition(name, known, "protocol")
    return _completed(path.stem, read_extending(path, Settings, known))


def recorded_protocol(record: ProtocolRecord, board: Path) -> Protocol:
    """Return the protocol whose settings a `board` stores. It needs no file of the user's."""
    try:
        return _completed(record.name, Settings.model_validate(record.settings))
    except ValidationError as error:
        key = ".".join(map(str, error.errors()[0]["loc"]))
        raise BenchError(
            f"{board}: this release cannot follow the setting '{key}' of its protocol. If a later "
            "release made the board, upgrade."
        ) from None


def _completed(name: str, stated: Settings) -> Protocol:
    """Return the protocol of `stated`, with the default protocol's sections for any it lacks."""
    known = builtin_protocols()
    usual = read_extending(known[DEFAULT_PROTOCOL], Settings, known)
    documents = _with_every_mode(stated.documents, usual.documents)
    assert usual.entities, "the default protocol has every section"
    entities = _with_every_mode(stated.entities or usual.entities, usual.entities)
    sections = {"documents": documents, "entities": entities}
    settings = _with_every_mode(stated, usual).model_copy(update=sections)
    return Protocol(name, settings, follows_suite=settings.documents.lower_case == "suite")


def _with_every_mode(stated: _Section, usual: _Section) -> _Section:
    """Return `stated`, with the section of `usual` for each mode that it has none for."""
    missing = (mode.section for mode in MODES if getattr(stated, mode.section) is None)
    return stated.model_copy(update={name: getattr(usual, name) for name in missing})
