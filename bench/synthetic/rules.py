"""The simulation: rules, kept as data, that set facts by chance when conditions hold."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Annotated

from pydantic import Field, PositiveFloat, StrictInt

from bench.definitions import Definition
from bench.errors import BenchError
from bench.synthetic.conditions import (
    ALWAYS,
    NONE,
    Condition,
    Facts,
    Vocabulary,
    condition_problems,
    holds,
    parse_condition,
)
from bench.synthetic.draws import Draws
from bench.synthetic.places import Place

Weights = Annotated[dict[str, PositiveFloat], Field(min_length=1)]
Probability = Annotated[float, Field(ge=0, le=1)]
Outcome = str | tuple[StrictInt, StrictInt] | Annotated[list[str], Field(min_length=1)] | Weights
"""A value, `$another_fact` or `+1`; a range of whole numbers; equal options; weighted options."""


class RuleEntry(Definition):
    when: str = Field(ALWAYS, alias="if")
    chance: Probability = 1
    set: dict[str, Outcome] = {}
    rules: list["RuleEntry"] = []


@dataclass(frozen=True, slots=True)
class Rule:
    """If it fires, it sets its facts in order, and then its own rules get their turn."""

    condition: Condition
    chance: float
    outcomes: tuple[tuple[str, Outcome], ...]
    rules: tuple["Rule", ...]
    place: Place


def parse_rules(entries: Sequence[RuleEntry], place: Place) -> tuple[Rule, ...]:
    rules = []
    for number, entry in enumerate(entries):
        here = place.below(number, quote="" if entry.when == ALWAYS else f'"{entry.when}"')
        try:
            condition = parse_condition(entry.when)
        except BenchError as error:
            raise BenchError(f"{here}: {error}") from None
        inner = parse_rules(entry.rules, here.below("rules"))
        rules.append(Rule(condition, entry.chance, tuple(entry.set.items()), inner, here))
    return tuple(rules)


def apply_rules(rules: Iterable[Rule], facts: Facts, draws: Draws) -> None:
    """Change `facts` in place. A rule sees what the rules before it have set."""
    for rule in rules:
        if holds(rule.condition, facts) and (rule.chance == 1 or draws.chance(rule.chance)):
            for fact, outcome in rule.outcomes:
                facts[fact] = _value(fact, outcome, facts, draws)
            if rule.rules:
                apply_rules(rule.rules, facts, draws)


def _value(fact: str, outcome: Outcome, facts: Facts, draws: Draws) -> str:
    if isinstance(outcome, str):
        if outcome == "+1":
            return str(int(facts.get(fact, "0")) + 1)
        return facts.get(outcome[1:], NONE) if outcome.startswith("$") else outcome
    if isinstance(outcome, tuple):
        return str(draws.between(*outcome))
    return draws.pick(outcome) if isinstance(outcome, list) else draws.weighted(outcome)


def facts_set_by(rules: Iterable[Rule]) -> dict[str, frozenset[str] | None]:
    vocabulary: dict[str, frozenset[str] | None] = {}
    for rule in _nested(rules):
        for fact, outcome in rule.outcomes:
            known, values = vocabulary.get(fact, frozenset()), _values(outcome)
            vocabulary[fact] = None if known is None or values is None else known | values
    return vocabulary


def _values(outcome: Outcome) -> frozenset[str] | None:
    if isinstance(outcome, str):
        return None if outcome == "+1" or outcome.startswith("$") else frozenset([outcome])
    return None if isinstance(outcome, tuple) else frozenset(outcome)


def rule_problems(rules: Iterable[Rule], vocabulary: Vocabulary) -> Iterator[str]:
    for rule in _nested(rules):
        causes = list(condition_problems(rule.condition, vocabulary))
        for fact, outcome in rule.outcomes:
            if isinstance(outcome, str) and outcome.startswith("$"):
                causes += condition_problems(((outcome[1:], frozenset(), True),), vocabulary)
            elif isinstance(outcome, tuple) and outcome[0] > outcome[1]:
                causes.append(f"the range of '{fact}' runs backwards")
        yield from (f"{rule.place}: {cause}" for cause in causes)


def _nested(rules: Iterable[Rule]) -> Iterator[Rule]:
    for rule in rules:
        yield rule
        yield from _nested(rule.rules)
