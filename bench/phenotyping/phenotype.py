"""`bench phenotype`: notes in, and a file of mentions and a timeline out."""

from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path

from bench.counts import agreeing, counted
from bench.files import atomic
from bench.models.manifest import Manifest
from bench.models.phenotyper import Phenotyper
from bench.notes.note import Note
from bench.phenotyping.findings import findings
from bench.phenotyping.timeline import can_tabulate, is_about_eyes, open_timeline


def phenotype(model: Phenotyper, notes: Iterable[Note], out: Path, table: Path) -> Counter[str]:
    """Give attributes to the notes' spans. If a note cannot be read, neither file is written.

    Counts notes, mentions, rows and guesses, and the spans that were invalid or unknown.
    """
    tally: Counter[str] = Counter()
    tabulated = can_tabulate(model.manifest)
    with atomic(out) as lines, atomic(table) as rows, open_timeline() as timeline:
        with lines.open("w", encoding="utf-8", newline="\n") as file:
            for finding in findings(model, notes, tally):
                file.write(finding.json_line())
                if tabulated:
                    timeline.add(finding.note, finding.span)
        with rows.open("w", encoding="utf-8", newline="") as file:
            tally["rows"] = timeline.write(file)
    return tally


def notices(manifest: Manifest, tally: Counter[str]) -> Iterator[str]:
    """Yield the warnings that go with the file of mentions and the timeline."""
    if manifest.synthetic:
        yield "This model was fitted on synthetic notes. Expect many errors on real ones."
    if tally["unknown"]:
        yield f"Left out {counted(tally['unknown'], 'span')} whose concept the model lacks."
    if sides := tally["guessed laterality"]:
        mentions = counted(sides, "mention has", "mentions have")
        yield f"{mentions} no side, since no word nearby states the model's answer."
    if not is_about_eyes(manifest):
        yield "The timeline is empty: none is defined for this model's concepts."
    elif not can_tabulate(manifest):
        yield (
            "The timeline is empty: it needs a model of the ophthalmology suite's temporality "
            "tasks. Fit one with --suite ophthalmology."
        )
    elif tally["unplaced"]:
        yield (
            f"{counted(tally['unplaced'], 'note lacks', 'notes lack')} a patient or a date, so "
            f"{agreeing(tally['unplaced'], 'it', 'each')} has rows of its own in the timeline. "
            "--columns names those fields."
        )
