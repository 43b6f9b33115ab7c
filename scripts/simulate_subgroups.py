"""Measure how often `bench subgroups` flags a group, with and without wrong labels planted in one.

    python scripts/simulate_subgroups.py [--replicates 500] [--seed 0]

A simulated model is equally good on every group. Whether it errs depends on the patient as well
as on the example, and each fold and seed has its own luck in training.
"""

import argparse
import sys
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import ndtri
from tabulate import tabulate

from bench.analysis.subgroups.groups import Cells
from bench.analysis.subgroups.scores import break_down
from bench.leaderboards.kinds import Examples
from bench.leaderboards.results import SuiteRecord, TaskRecord
from bench.leaderboards.scoring.outcomes import Outcomes
from bench.leaderboards.scoring.scores import score_rows
from bench.stats.estimate import ALPHA
from bench.stats.f1 import Booleans, Floats, Integers, class_f1

ERROR_RATE = 0.15
PATIENT_SHARE = 0.3
"""Of the variance in how hard an example is."""
TRAINING_NOISE = 0.1
"""The standard deviation of a model's threshold, which moves its error rate by about .02."""
PLANTED = 0.4
"""The share of the first group's labels that are made wrong."""


def _falling(classes: int, ratio: float) -> tuple[float, ...]:
    shares = np.geomspace(1, 1 / ratio, classes)
    return tuple(shares / shares.sum())


@dataclass(frozen=True)
class Scenario:
    name: str
    patients: tuple[int, ...]
    """In each group. Wrong labels are planted in the first."""
    shares: tuple[float, ...] = (0.6, 0.3, 0.1)
    each: tuple[int, int] = (3, 3)
    """A patient's examples in a task: in the first group, and in the others."""
    tasks: int = 1
    folds: int = 5
    seeds: int = 1
    first_shares: tuple[float, ...] = ()
    """The classes' shares in the first group, if they differ."""
    shared: bool = False
    """Whether the groups have the same patients."""
    entities: bool = False


SCENARIOS = (
    Scenario("Four groups of 75", (75,) * 4),
    Scenario("The same, on one split with three seeds", (75,) * 4, folds=1, seeds=3),
    Scenario("30, 11, 15 and 244, on one split", (30, 11, 15, 244), folds=1),
    Scenario("11 and 289, one example each", (11, 289), each=(1, 1)),
    Scenario("30 and 270, 20 classes of .2% to 22%", (30, 270), _falling(20, 100)),
    Scenario("15 and 285, 8 tasks of 8 classes", (15, 285), _falling(8, 20), tasks=8, folds=1),
    Scenario("30 with one example each, 270 with ten", (30, 270), each=(1, 10)),
    Scenario(
        "100 and 200, a class of 50% and 5%", (100, 200), (0.95, 0.05), first_shares=(0.5, 0.5)
    ),
    Scenario("60 patients, each in all of three groups", (60,) * 3, shared=True),
    Scenario("Entities: 30, 11 and 159", (30, 11, 159), each=(8, 8), entities=True),
    Scenario("The same, on one split", (30, 11, 159), each=(8, 8), folds=1, entities=True),
)


def simulated(
    scenario: Scenario, planted: float, random: np.random.Generator
) -> tuple[Outcomes, Cells]:
    """Return one row's predictions, by cell, with a `planted` share of wrong labels."""
    sizes, classes = scenario.patients, len(scenario.shares)
    group = np.repeat(np.arange(len(sizes)), sizes)
    patient = np.arange(len(group)) % (sizes[0] if scenario.shared else len(group))
    cell = np.repeat(np.arange(len(group)), np.where(group == 0, *scenario.each))
    fold = random.integers(scenario.folds, size=len(group))[patient]
    hardness = random.normal(0, PATIENT_SHARE**0.5, len(group))[patient[cell]]
    first, size = group[cell] == 0, len(cell)

    examples = {}
    predicted: dict[int, dict[str, Integers]] = {seed: {} for seed in range(scenario.seeds)}
    for task in map(str, range(scenario.tasks)):
        truth = random.choice(classes, size, p=scenario.shares)
        if scenario.first_shares:
            truth[first] = random.choice(classes, first.sum(), p=scenario.first_shares)
        mislabelled = first & (random.random(size) < planted)
        gold = np.where(mislabelled, _other(truth, scenario, random), truth)
        examples[task] = Examples(np.arange(size), cell, fold[cell], gold)
        hard = hardness + random.normal(0, (1 - PATIENT_SHARE) ** 0.5, size)
        for own in predicted.values():
            luck = random.normal(0, TRAINING_NOISE, scenario.folds)[fold[cell]]
            wrong = hard + luck > ndtri(1 - ERROR_RATE)
            own[task] = np.where(wrong, _other(truth, scenario, random), truth)
            if scenario.entities:
                own[task] = _entity_lines(examples[task], own[task], wrong, classes, random)
    kind, names = "entities" if scenario.entities else "span", tuple(map(str, range(classes)))
    tasks = tuple(TaskRecord(name=task, classes=names, kind=kind) for task in examples)
    suite = SuiteRecord(
        name="", digest="", synthetic=True, patients=len(group), folds=scenario.folds, tasks=tasks
    )
    cells = Cells(patient, group, tuple(map(str, range(len(sizes)))))
    return Outcomes(suite, examples, {"row": predicted}, fold), cells


def _other(classes: Integers, scenario: Scenario, random: np.random.Generator) -> Integers:
    """Return another class for each of `classes`, a common one more often than a rare one."""
    keys = np.log(scenario.shares) + random.gumbel(size=(len(classes), len(scenario.shares)))
    keys[np.arange(len(classes)), classes] = -np.inf
    return np.asarray(keys.argmax(1))


def _entity_lines(
    of: Examples, found: Integers, wrong: Booleans, none: int, random: np.random.Generator
) -> Integers:
    """Return decoded lines. A `wrong` entity has the wrong type or boundary, or is missed."""
    fate = np.where(wrong, random.integers(3, size=len(wrong)), 0)
    place = [of.example, np.zeros_like(fate), np.ones_like(fate), of.patient, of.fold]
    gold = np.column_stack([*place, of.gold, np.where(fate > 0, none, found)])
    spurious = np.column_stack([*place, np.full_like(fate, none), found])[fate == 1]
    return np.concatenate([gold, spurious])


def true_f1(scenario: Scenario, random: np.random.Generator) -> Floats:
    """Return each class's F1 in the first group, from many patients and many models."""
    many = replace(scenario, patients=(20_000,), tasks=1, folds=200, seeds=1)
    (scored,) = score_rows(simulated(many, 0, random)[0]).values()
    return class_f1(scored.counts[0][0])


def rates(scenario: Scenario, replicates: int, seed: int) -> Floats:
    """Return how often any group is flagged by chance, and the first is covered and is found."""
    random = np.random.default_rng(seed)
    truth, results = true_f1(scenario, random), []
    for _ in range(replicates):
        clean, planted = (break_down(*simulated(scenario, p, random)) for p in (0, PLANTED))
        scores = clean.rows["row"]
        true_score = np.mean([truth[kept].mean() for kept in clean.classes.values()])
        flagged = any(each.p_holm < ALPHA for each in scores)
        covered = scores[0].low <= true_score <= scores[0].high
        results.append((flagged, covered, planted.rows["row"][0].verdict == "worse"))
    return np.asarray(np.mean(results, axis=0))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--replicates", type=int, default=500)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    found = {each.name: rates(each, options.replicates, options.seed) for each in SCENARIOS}
    header = ["Patients in each group", "Any flagged by chance", "First covered", "Planted found"]
    body = [[name, *(100 * each)] for name, each in found.items()]
    sys.stdout.write(f"Percent\n\n{tabulate(body, header, 'github', floatfmt='.1f')}\n")
    if any(flagged > ALPHA for flagged, _, _ in found.values()):
        sys.exit("More groups were flagged than chance allows.")


if __name__ == "__main__":
    main()
