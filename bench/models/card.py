"""The model card: what a fitted model is, how it scored, and what to beware of."""

from collections.abc import Iterator, Mapping

from tabulate import tabulate

from bench.leaderboards.render.escaping import markdown
from bench.models.held_out import FOLD, Scores
from bench.models.manifest import MANIFEST, Manifest
from bench.runs.jobs.job import library_versions
from bench.runs.planning.study import Study
from bench.tasks.kinds import task_kind

_RESEARCH = (
    "**This is a research tool, not a medical device.** Do not use it to decide anyone's care."
)
_MEMORY = (
    "**Weights can memorise notes.** No note is stored here as text, but the weights were trained "
    "on notes and may give parts of them away. Protect and share this folder as you would the "
    "notes."
)
_VOCABULARY = (
    "The tokenizer was learned on the corpus, so it spells out the corpus's recurring words, "
    "names among them."
)
_RARE = (
    f"`{MANIFEST}` spells out classes that only one or two patients have. Check that none "
    "identifies someone."
)
_SYNTHETIC = (
    "It was fitted on synthetic notes with generated labels. The scores below say little about "
    "real notes."
)
_METHOD = (
    "The training set fitted the model, the validation set chose its settings and its step, and "
    "the test set gave these scores, from the saved files. Macro-F1 is over the classes that the "
    "test set has. The 95% interval is a jackknife over test patients, and does not cover a "
    "retraining."
)
_GIVEN = "Tasks that classify spans were given them, so their scores leave out finding the spans."
_FOUND = "An entity task's examples are its gold entities."


def score_table(scores: Scores, *, as_markdown: bool = False) -> str:
    """Format each task's held-out score and their mean as a table."""
    named = [(markdown(name) if as_markdown else name, s) for name, s in scores.tasks.items()]
    shown = 5 if scores.mean.measure else 6  # The last column is for tasks of different measures.
    headers = ("task", scores.mean.measure or "score", "95% interval", "examples", "patients")
    rows = [
        (name, f"{s.score:.3f}", f"{s.low:.3f} to {s.high:.3f}", s.n, s.patients, s.measure)
        for name, s in [*named, ("mean of tasks", scores.mean)]
    ]
    return tabulate(
        [row[:shown] for row in rows],
        headers=(*headers, "measure")[:shown],
        tablefmt="pipe" if as_markdown else "simple",
        colalign=("left", "right", "right", "right", "right", "left")[:shown],
        disable_numparse=True,
    )


def warnings(study: Study) -> list[str]:
    """Return the paragraphs that every card has, on what the model is for and what it may hold."""
    learned = study.arms[0].stage.learns_vocabulary
    return [_RESEARCH, f"{_MEMORY} {_VOCABULARY}" if learned else _MEMORY]


def encoder_facts(study: Study) -> dict[str, str]:
    """Return what a card says of the checkpoint that the model comes from."""
    (encoder,) = study.encoders
    return {
        "Encoder": "@".join(filter(None, (encoder.source, encoder.entry.revision))),
        "Encoder's licence": encoder.entry.licence or "not recorded",
    }


def fact_list(facts: Mapping[str, object]) -> str:
    """Format facts as a Markdown list, without the empty ones."""
    return "\n".join(f"- {name}: {markdown(str(f))}" for name, f in facts.items() if f != "")


def model_card(study: Study, manifest: Manifest, scores: Scores) -> str:
    """Return the model card as Markdown."""
    suite, (encoder,), (arm,) = study.suite, study.encoders, study.arms
    protocol = study.protocol.record_with([arm.mode])
    runtime, kinds = study.resources.runtime, [task_kind(kind) for kind in manifest.ways]
    facts = encoder_facts(study) | {
        "Arm": arm.name,
        "Suite": f"{suite.name}, {suite.patients:,} patients, digest {suite.digest[:12]}",
        "Split": suite.split + (f", testing fold {FOLD}" if len(suite.splits) > 1 else ""),
        "Data's credit": suite.definition.credit,
        "Protocol": f"{study.protocol.name}, digest {protocol.digest[:12]}",
        "Seed": study.request.seed,
        "Device": f"{runtime.hardware}, {runtime.precision}",
        "Libraries": ", ".join(f"{name} {v}" for name, v in library_versions().items()),
    }
    given, found = any(k.needs_spans for k in kinds), any(k.finds_spans for k in kinds)
    paragraphs = [
        f"# A model of clinical notes, fitted from {markdown(encoder.name)}",
        "Run it with `bench predict THIS_FOLDER NOTES --out predicted.jsonl`, or with "
        "`bench.load_model`."
        + " `bench phenotype` finds mentions by patterns, and gives them its attributes."
        * given,
        *warnings(study),
        *([_RARE] if any(task.aliases for task in suite.tasks) else []),
        *([_SYNTHETIC] if suite.synthetic else []),
        *map(markdown, suite.caveats),
        "## Tasks",
        tabulate(_tasks(manifest), ("task", "kind", "trained", "windows"), tablefmt="pipe"),
        "## Held-out scores",
        score_table(scores, as_markdown=True),
        " ".join([_METHOD, *[_GIVEN] * given, *[_FOUND] * found]),
        "## How it was made",
        fact_list(facts),
    ]
    return "\n\n".join(paragraphs) + "\n"


def _tasks(manifest: Manifest) -> Iterator[tuple[str, ...]]:
    for network in manifest.networks:
        windows = ", ".join(f"{key} {value}" for key, value in manifest.ways[network.kind].items())
        trained = "together" if len(network.heads) > 1 else "alone"
        for head in network.heads:
            yield markdown(head.task), network.kind, trained, markdown(windows)
