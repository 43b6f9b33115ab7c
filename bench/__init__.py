"""Benchmark text encoders on clinical notes. The names here are the whole public interface."""

import importlib
from typing import TYPE_CHECKING, Any

from bench.encoders.adapter import Adapter, Tokens
from bench.errors import BenchError
from bench.network import silence_libraries as _silence_libraries
from bench.notes.note import Note, Span

if TYPE_CHECKING:
    from bench.leaderboards.board import Board
    from bench.leaderboards.storage.store import load_board
    from bench.models.predicting.model import Model, Prediction, load_model
    from bench.runs.api import run
    from bench.synthetic.generators import synthetic_notes
    from bench.tasks.answer import Answer
    from bench.tasks.definition import suite_ontology

__all__ = ["Adapter", "Answer", "BenchError", "Board", "Model", "Note", "Prediction", "Span"]
__all__ += ["Tokens", "load_board", "load_model", "run", "suite_ontology", "synthetic_notes"]

# Imported on first use, so that a command that trains nothing does not wait for torch.
_MODULES = {
    "Answer": "tasks.answer",
    "Board": "leaderboards.board",
    "Model": "models.predicting.model",
    "Prediction": "models.predicting.model",
    "load_board": "leaderboards.storage.store",
    "load_model": "models.predicting.model",
    "run": "runs.api",
    "suite_ontology": "tasks.definition",
    "synthetic_notes": "synthetic.generators",
}

_silence_libraries()


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'bench' has no attribute '{name}'")
    return getattr(importlib.import_module(f"bench.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
