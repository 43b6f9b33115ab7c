"""A tiny study with tasks of every kind, whose notes are cased and longer than its windows."""

import json
from pathlib import Path

from tests import tiny
from tests.leaderboards.command import bench

SUITE = """
data = "notes.jsonl"
corpus = "corpus.jsonl"
lower_case = true
[tasks.side]
attribute = "side"
concepts = ["edema"]
[tasks.negated]
attribute = "negated"
[tasks.finding]
kind = "single-label"
labels = ["bleed", "edema"]
[tasks.cues]
kind = "multi-label"
labels = ["left", "negated"]
[tasks.terms]
kind = "entities"
"""
PROTOCOL = """
extends = "tiny.toml"
tasks = 5
frozen = { rates = [1e-1], hidden = [0, 8] }
unfrozen = { rates = [1e-2] }
top = { layers = 1, rates = [1e-2], hidden = [0], min_steps = 2, max_steps = 2 }
lora = { rates = [1e-2], hidden = [0], min_steps = 2, max_steps = 2 }
[documents]
length = 10
chunks = 2
frozen = { rates = [1e-1], max_steps = 6, max_evaluations = 1 }
unfrozen = { rates = [1e-2], min_steps = 2, max_steps = 2 }
top = { layers = 1, rates = [1e-2], min_steps = 2, max_steps = 2 }
lora = { rates = [1e-2], min_steps = 2, max_steps = 2 }
[entities]
length = 12
context = 2
frozen = { rates = [1e-1], min_steps = 20, max_steps = 20 }
unfrozen = { rates = [1e-2], min_steps = 15, max_steps = 15 }
top = { layers = 1, rates = [3e-2], min_steps = 20, max_steps = 20 }
lora = { rates = [3e-2], min_steps = 20, max_steps = 20 }
"""


def notes():
    records = tiny.notes(patients=25, each=2)
    for number, record in enumerate(records):
        (span,) = record["spans"]
        cues = {"left": span["attributes"]["side"] == "left"} | span["attributes"]
        record["labels"] = [span["concept"], *(cue for cue in ("left", "negated") if cues[cue])]
        record["text"] += " Vision Is Stable, (So Return)." * (number % 3)
        record["metadata"] = {"site": f"{tiny.SECRET}-{number // 2 % 2}"}
    return records


def write(root):
    tiny.write_lines(root / "notes.jsonl", notes())
    tiny.write_lines(root / "corpus.jsonl", tiny.notes(30, seed=1, first=100))
    for name, text in {"suite": SUITE, "tiny": tiny.PROTOCOL, "kinds": PROTOCOL}.items():
        (root / f"{name}.toml").write_text(text)
    tiny.save_cased_checkpoint(root / "checkpoint")
    return root


def on_study(command, root, *more):
    """Run `bench fit` or `bench run` on the study in `root`."""
    words = ["--encoder", root / "checkpoint", "--suite", root / "suite.toml", "--seed", 3]
    words += ["--protocol", root / "kinds.toml", "--device", "cpu", "--cache", root / command]
    done = bench(command, *words, *more)
    assert done.returncode == 0, done.stderr
    return done


def lines(path):
    return [json.loads(line) for line in Path(path).read_text("utf-8").splitlines()]
