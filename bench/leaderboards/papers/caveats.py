"""Caps, marks and other differences between rows that bear on how their comparison is read."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

from bench.counts import agreeing, counted
from bench.leaderboards.board import Comparison
from bench.leaderboards.render.wording import listed
from bench.leaderboards.results import Mark, ProtocolRecord, RowRecord

_UNLIKE_SIZES = 1.5


def step_limit(protocol: ProtocolRecord) -> int | None:
    """Return the most steps that a protocol allows a pretraining."""
    steps: int | None = protocol.settings.get("pretraining", {}).get("max_steps")
    return steps


def was_cut_off(row: RowRecord, protocol: ProtocolRecord) -> bool:
    """Return whether a pretraining of the row ran until the protocol's limit stopped it."""
    return any(each.stopped_at == step_limit(protocol) for each in row.all_pretrainings)


def cut_off(rows: Iterable[RowRecord], protocol: ProtocolRecord) -> list[str]:
    """Return a sentence if the limit on steps stopped the pretraining of any of `rows`."""
    if not (stages := sorted({row.stage for row in rows if was_cut_off(row, protocol)})):
        return []
    return [
        f"Pretraining was cut off at the protocol's {step_limit(protocol):,} steps "
        f"({', '.join(stages)}), so those scores hold for that budget only."
    ]


def marked(rows: Iterable[RowRecord]) -> list[str]:
    """Return a sentence for each mark that the run of any of `rows` stored."""
    names: dict[Mark, dict[str, None]] = defaultdict(dict)
    for row in rows:
        for mark in row.marks:
            names[mark][row.name] = None
    return [
        f"{listed(of, most=4)} {agreeing(len(of), 'is', 'are')} marked {mark.text}: {mark.meaning}."
        for mark, of in names.items()
    ]


def of_comparisons(
    rows: Mapping[str, RowRecord], protocol: ProtocolRecord, found: Sequence[Comparison]
) -> list[str]:
    """Return a sentence on each thing, other than the one tested, that may explain the gaps."""
    pairs = [(rows[each.a], rows[each.b]) for each in found]
    notes = cut_off((row for pair in pairs for row in pair), protocol)
    sizes = ([row.provenance.parameters or 0 for row in pair] for pair in pairs)
    if any(min(each) > 0 and max(each) > _UNLIKE_SIZES * min(each) for each in sizes):
        notes.append("Some of these encoders differ in size too, which may explain a gap.")
    cuts = ([row.documents_cut or 0 for row in pair] for pair in pairs)
    if most := max((max(each) for each in cuts if min(each) < max(each)), default=0):
        notes.append(
            f"These rows read unequal amounts: up to {counted(most, 'document')} passed the "
            "length limit, and lost their ends."
        )
    return notes + marked(row for a, b in pairs if a.marks != b.marks for row in (a, b))
