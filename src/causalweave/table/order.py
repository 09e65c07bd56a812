"""The order of a column's categories: where it comes from, and the numbers that stand for the categories."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from causalweave.errors import InputError, listing
from causalweave.spelling import respellings
from causalweave.table.table import Column, Table, Variable

_ATTITUDES = (("agree", "disagree"), ("satisfied", "dissatisfied"), ("likely", "unlikely"), ("happy", "unhappy"))
_DEGREES = {"slightly ": 0.4, "somewhat ": 0.5, "fairly ": 0.6, "": 1, "very ": 2, "strongly ": 2, "extremely ": 3}
WORD_RANKS: dict[str, float] = {
    **{degree + word: size for word, _ in _ATTITUDES for degree, size in _DEGREES.items()},
    **{degree + word: -1 - size for _, word in _ATTITUDES for degree, size in _DEGREES.items()},
    **{f"neither {word} {joint} {opposite}": -1 for word, opposite in _ATTITUDES for joint in ("nor", "or")},
    **dict.fromkeys(("no", "n", "false", "absent", "none", "never", "off", "negative", "control", "placebo"), -3),
    **dict.fromkeys(("zero", "very low", "very poor", "very bad", "very small", "not at all"), -3),
    **dict.fromkeys(("low", "mild", "poor", "bad", "small", "rarely", "seldom", "slightly", "a little"), -2),
    "occasionally": -1.5,
    **dict.fromkeys(("normal", "medium", "mid", "middle", "average", "moderate", "moderately", "fair"), -1),
    **dict.fromkeys(("sometimes", "somewhat", "neutral"), -1),
    **dict.fromkeys(("high", "severe", "good", "large", "often", "frequently", "very"), 1),
    **dict.fromkeys(("usually", "very often"), 1.5),
    **dict.fromkeys(("very high", "very severe", "very good", "very large", "always", "extremely"), 2),
    "excellent": 3,
    **dict.fromkeys(("yes", "y", "true", "present", "on", "positive", "treated"), 2),
}
"""The order of words that are often a scale's labels."""
_NUMBER = re.compile(r"-?(0|[1-9]\d*)(\.\d+)?(e[+-]\d+)?")
_NUMBERED = re.compile(r"(?P<before>\D*?)(?P<number>-?\d+(,\d{3})*(\.\d+)?)(?P<after>k\b)?.*")
_BOUNDS = {"": 0, "<": -1, "<=": -1, "≤": -1, "under": -1, "below": -1, "less than": -1}
_BOUNDS |= {">": 1, ">=": 1, "≥": 1, "over": 1, "above": 1, "more than": 1}
_HOW_TO_ORDER = "List them all, lowest first, under the header order in the variables file, like low | medium | high."


def by_number(labels: Sequence[str]) -> tuple[str, ...]:
    """The labels from the lowest up, if all are plain numbers. Codes such as 007 are not."""
    return tuple(sorted(labels, key=float)) if all(map(_NUMBER.fullmatch, labels)) else ()


def by_words(labels: Sequence[str]) -> tuple[str, ...]:
    """The labels from the lowest up, if they are the words of a well-known scale."""
    ranks = {WORD_RANKS.get(re.sub("[_-]", " ", text.casefold())): text for text in labels}
    return () if None in ranks or len(ranks) < len(labels) else tuple(ranks[x] for x in sorted(ranks))  # type: ignore[type-var]


def _by_leading_number(labels: Sequence[str]) -> tuple[str, ...]:
    """For labels such as "1 (poor)", "stage 2", "<18" and "18-25"."""
    keys, prefixes = {}, set()
    for text in labels:
        if not (parts := _NUMBERED.fullmatch(text.casefold())):
            return ()
        before = parts["before"].strip(" $€£[(")
        prefixes.add("" if before in _BOUNDS else before)
        keys[float(parts["number"].replace(",", "")) * (1000 if parts["after"] else 1), _BOUNDS.get(before, 0)] = text
    return tuple(keys[key] for key in sorted(keys)) if len(keys) == len(labels) and len(prefixes) == 1 else ()


def evident_order(labels: Sequence[str]) -> tuple[str, ...]:
    """The order that the labels themselves show, or none."""
    return by_number(labels) or by_words(labels) or _by_leading_number(labels)


def spelt_as(order: Sequence[str], labels: Sequence[str]) -> tuple[str, ...]:
    """A user's list of categories in the column's own spelling. It may name some that have no rows."""
    numbers = {float(text): text for text in labels if _NUMBER.fullmatch(text)}
    respelt = respellings(order, labels)
    spelt = (numbers.get(float(x), x) if _NUMBER.fullmatch(x) else respelt.get(x, x) for x in order)
    return tuple(dict.fromkeys(spelt))


def with_order(variable: Variable, declared: str, listed: Sequence[str], place: str) -> Variable:
    """With the order that is `listed` by the user or the frame, or that its words have. `declared` is its type."""
    labels = variable.categories
    if declared == "categorical" or not (listed or declared or len(labels) > 2):
        return variable
    order = spelt_as(listed, labels) or (evident_order if declared else by_words)(labels)
    if declared and len(labels) > 1 and (unplaced := [text for text in labels if text not in order]):
        fault = f"its order lacks {listing(unplaced)}" if listed else f"the order of {listing(unplaced)} cannot be told"
        raise InputError(f"{place} is ordinal, but {fault}. {_HOW_TO_ORDER} Empty any cell that means no answer.")
    return replace(variable, ordered=True, order=order) if labels and set(labels) <= set(order) else variable


def with_scores(variable: Variable) -> Variable:
    """Ordered, with a number for each category: its own if the categories are numbers, and otherwise its rank."""
    order = variable.order or by_number(variable.categories)
    scores = map(float, order if order == by_number(order) else range(1, len(order) + 1))
    return replace(variable, ordered=True, order=order, scores=tuple(scores))


def placing(known: Variable, categories: Sequence[str], listed: Sequence[str] = ()) -> Variable:
    """The known variable's order and scores, with its further `categories` placed among them where they can be.

    They are placed by the `listed` order or by their own labels. No score changes, so a study's batches add up.
    """
    order, scores = known.in_order, known.scores
    for new in (text for text in categories if known.ordered and text not in order):
        for told in (spelt_as(listed, [*order, new]), evident_order([*order, new])):
            if new in told and tuple(text for text in told if text in order) == order:
                order, scores = told, scores and _interpolated(dict(zip(order, scores, strict=True)), told)
                break
    return replace(known, categories=tuple(categories), order=order, scores=scores)


def _interpolated(scores: dict[str, float], order: tuple[str, ...]) -> tuple[float, ...]:
    if order == by_number(order) and all(float(text) == score for text, score in scores.items()):
        return tuple(map(float, order))
    places, ranks = [order.index(text) for text in scores], np.arange(len(order))
    beyond = ranks - ranks.clip(places[0], places[-1])
    return tuple((np.interp(ranks, places, list(scores.values())) + beyond).tolist())


def unplaced(variable: Variable) -> list[str]:
    """The categories of an ordered variable that have no place in its order."""
    return [text for text in variable.categories if text not in variable.in_order] if variable.ordered else []


def listed_in_order(variable: Variable) -> Variable:
    """As a result shows it: the categories of an ordered variable stand in their order."""
    if not variable.order:
        return variable
    kept = [at for at, text in enumerate(variable.order) if text in variable.categories]
    scores = tuple(variable.scores[at] for at in kept if variable.scores)
    return replace(variable, categories=tuple(variable.order[at] for at in kept), order=(), scores=scores)


def as_scored(column: Column) -> Column:
    """The column as scores and tests read it: continuous, though still `ordered`, if its categories have scores."""
    if not (variable := column.variable).scores:
        return column
    scores = dict(zip(variable.in_order, variable.scores, strict=True))
    values = np.array([*(scores.get(text, np.nan) for text in variable.categories), np.nan])[column.values]
    missing = int(np.isnan(values).sum())
    return Column(Variable(variable.name, "continuous", variable.description, (), missing, ordered=True), values)


def without_scores(table: Table) -> Table:
    """For a method or a test that takes categories as they are."""
    return replace(table, columns=tuple(replace(x, variable=replace(x.variable, scores=())) for x in table.columns))
