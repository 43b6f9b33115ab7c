"""Which results may share a board, and how they are joined without losing any."""

import pyarrow as pa
import pyarrow.compute as pc

from bench.leaderboards.results import Pretraining, RowRecord, SuiteRecord
from bench.leaderboards.storage.archive import Archive, own_columns, seeds_of, sort_lines
from bench.leaderboards.storage.class_names import named_as
from bench.leaderboards.storage.sections import changed_sections, joined_protocol


def data_mismatch(old: SuiteRecord, new: SuiteRecord) -> str | None:
    """Say how the examples of `old` differ from those of `new`, or return None."""
    if old.name != new.name and old.digest != new.digest:
        return f"it holds suite {old.name}, not {new.name}"
    old_tasks, new_tasks = ({t.name: (t.kind, len(t.classes)) for t in s.tasks} for s in (old, new))
    if old_tasks.keys() != new_tasks.keys():
        return f"it has another task list ({', '.join(old_tasks)})"
    # A board of the first release has no digest of its split.
    digests = {old.split_digest, new.split_digest}
    same_name = old.split_name == new.split_name
    same_split = same_name if "" in digests else len(digests) == 1
    if not (same_split or same_name):
        return f"it was made under the split {old.split_name}, not {new.split_name}"
    before, now = ((suite.digest, suite.patients, suite.folds) for suite in (old, new))
    if before != now or old_tasks != new_tasks:
        return "it was made from other data: the notes, labels or folds differ"
    if not same_split:
        return f"its split {old.split_name} put other examples in training, validation or test"
    return None


def mismatch(old: Archive, new: Archive) -> str | None:
    """Say why the rows of `new` may not join `old`, or return None if they may."""
    if changed := ", ".join(changed_sections(old, new)):
        if old.protocol.name != new.protocol.name:
            names = f"{old.protocol.name}, not {new.protocol.name}"
            return f"it was made under protocol {names}, and they differ in {changed}"
        return f"it was made under other settings of protocol {old.protocol.name}, in {changed}"
    if problem := data_mismatch(old.suite, new.suite):
        return problem
    if len({old.suite.corpus_digest, new.suite.corpus_digest} - {None}) > 1:
        return "its rows were pretrained on another corpus"
    known = {
        r.encoder: r.provenance.fingerprint for r in old.rows.values() if r.provenance.fingerprint
    }
    for row in new.rows.values():
        if len({known.get(row.encoder), row.provenance.fingerprint} - {None}) > 1:
            return (
                f"it has other weights or another tokenizer under the name {row.encoder} "
                "(--encoder NAME=SOURCE gives an encoder a name of its own)"
            )
    return None


def lines_of_seed(lines: pa.Table, seed: int) -> pa.Table:
    return lines.filter(pc.equal(lines["seed"], seed))


def disagreement(old: Archive, new: Archive) -> str | None:
    """Name a row and seed for which the two hold different predictions, or return None."""
    new = named_as(new, old.suite)
    for name in sorted(old.lines.keys() & new.lines.keys()):
        both = (old.lines[name], new.lines[name])
        for seed in sorted(set(seeds_of(both[0])) & set(seeds_of(both[1]))):
            answer = ["example", "predicted", *own_columns(both[0])]
            a, b = (lines_of_seed(lines, seed).select(answer) for lines in both)
            if not a.equals(b):
                way_out = (
                    "make one of the boards with --baselines none"
                    if old.rows[name].is_baseline
                    else "--encoder NAME=SOURCE gives a row a name of its own"
                )
                return f"it holds other predictions for row {name} with seed {seed} ({way_out})"
    return None


def merge(old: Archive, new: Archive) -> Archive:
    """Join two archives that have no `mismatch`. For one row and seed, `new` wins."""
    new = named_as(new, old.suite)
    rows, lines = dict(old.rows), dict(old.lines)
    for name, row in new.rows.items():
        if name not in old.lines:
            rows[name] = row
        if name not in new.lines:
            continue
        if name not in old.lines:
            lines[name] = new.lines[name]
        else:
            rows[name], lines[name] = _join_seeds(rows[name], lines[name], row, new.lines[name])
    unknown = [name for name in ("cap", "anonymous_notes") if getattr(old.suite, name) is None]
    suite = old.suite.model_copy(
        update={
            "corpus_digest": old.suite.corpus_digest or new.suite.corpus_digest,
            "train_patients": old.suite.train_patients or new.suite.train_patients,
            **{name: getattr(new.suite, name) for name in unknown},
            "metrics": tuple(dict.fromkeys(old.suite.metrics + new.suite.metrics)),
            "notices": tuple(dict.fromkeys(old.suite.notices + new.suite.notices)),
        }
    )
    return Archive(suite, joined_protocol(old, new), rows, lines)


def _join_seeds(
    old: RowRecord, old_lines: pa.Table, new: RowRecord, new_lines: pa.Table
) -> tuple[RowRecord, pa.Table]:
    old_seeds, new_seeds = seeds_of(old_lines), seeds_of(new_lines)
    kept = [seed for seed in old_seeds if seed not in new_seeds]
    if not kept:
        return new, new_lines
    lines = sort_lines(pa.concat_tables([new_lines, *(lines_of_seed(old_lines, s) for s in kept)]))
    if lines.equals(old_lines):
        return old, old_lines
    before, now = old.provenance, new.provenance
    notices = old.notices + new.notices
    if any(getattr(before, k) != getattr(now, k) for k in ("versions", "device", "precision")):
        notices += ("Its seeds ran on different devices or library versions; the last are listed.",)
    provenance = now.model_copy(
        update={
            "seeds": tuple(sorted(kept + new_seeds)),
            "chosen": (*(each for each in before.chosen if each.seed in kept), *now.chosen),
            "machine": now.machine if now.machine == before.machine else "",
            "seconds": now.seconds + before.seconds * len(kept) / len(old_seeds),
            "precision": ", ".join(sorted({*f"{before.precision}, {now.precision}".split(", ")})),
            "command": "\n".join(dict.fromkeys([before.command, now.command])),
        }
    )
    values = (*(each for each in old.metric_values if each.seed in kept), *new.metric_values)
    joined = {
        "notices": tuple(dict.fromkeys(notices)),
        "marks": tuple(dict.fromkeys(old.marks + new.marks)),
        "pretrainings": _pretrainings(_by_seed(old, kept) | _by_seed(new, new_seeds)),
        "provenance": provenance,
        "metric_values": values,
    }
    return new.model_copy(update=joined), lines


def _by_seed(row: RowRecord, seeds: list[int]) -> dict[int, Pretraining]:
    """Return the pretraining from which each of a row's `seeds` began."""
    own = {seed: each for each in row.pretrainings for seed in each.seeds}
    return {s: own.get(s, row.pretraining).model_copy(update={"seeds": ()}) for s in seeds}


def _pretrainings(by_seed: dict[int, Pretraining]) -> tuple[Pretraining, ...]:
    """Return the different pretrainings, each with its seeds, or nothing if all share one."""
    seeds: dict[Pretraining, tuple[int, ...]] = {}
    for seed, each in sorted(by_seed.items()):
        seeds[each] = (*seeds.get(each, ()), seed)
    found = tuple(each.model_copy(update={"seeds": of}) for each, of in seeds.items())
    return found if len(found) > 1 else ()
