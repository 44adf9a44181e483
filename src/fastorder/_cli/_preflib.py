"""Reading votes from PrefLib's files of orders.

Lines that start with # state facts. Each other line is a count and an order, as in `5: 2,{1,3}`,
where braces enclose tied items.
"""

import re
from collections import Counter
from pathlib import Path

import numpy as np

from .._utils.names import quote
from ._votes import Votes, make_empty_ranks

_SUFFIXES = (".soc", ".soi", ".toc", ".toi")
_NUMBER = "[0-9]{1,15}"
_GROUP = rf"(?:{_NUMBER}|\{{\s*{_NUMBER}(?:\s*,\s*{_NUMBER})*\s*\}})"
_VOTE = re.compile(rf"({_NUMBER})\s*:\s*({_GROUP}(?:\s*,\s*{_GROUP})*)?")
_FACT = re.compile(rf"#\s*NUMBER (ALTERNATIVES|VOTERS)\s*:\s*({_NUMBER})")
_NAME = re.compile(rf"#\s*ALTERNATIVE NAME ({_NUMBER})\s*:\s*(.*)")


def is_preflib(path: Path) -> bool:
    return path.name.lower().removesuffix(".gz").endswith(_SUFFIXES)


def read_preflib(text: str) -> Votes:
    """Each distinct order is one voter, whose weight is its count."""
    lines = [" ".join(line.split()) for line in text.split("\n")]
    comments = [line for line in lines if line.startswith("#")]
    facts = {fact[1]: int(fact[2]) for fact in map(_FACT.fullmatch, comments) if fact}
    names = {int(name[1]): name[2] for name in map(_NAME.fullmatch, comments) if name}
    n_items = facts.get("ALTERNATIVES", len(names))
    if not n_items:
        raise ValueError(
            "no line says '# NUMBER ALTERNATIVES: ...', as one must in PrefLib's present format"
        )
    if names and len(names) != n_items:
        raise ValueError(f"the file states {n_items} alternatives, but names {len(names)}")
    votes = [(number, line) for number, line in enumerate(lines, 1) if line and line[0] != "#"]
    if not votes:
        raise ValueError("there are no votes")

    ranks, counts = make_empty_ranks(len(votes), n_items), np.empty(len(votes))
    names = names or dict.fromkeys(range(1, n_items + 1), "")
    columns = {item: column for column, item in enumerate(names)}
    for row, (number, line) in enumerate(votes):
        try:
            counts[row], places = _parse_vote(line, columns)
        except ValueError as error:
            raise ValueError(f"line {number}: {error}") from None
        ranks[row, list(places)] = list(places.values())
    if facts.get("VOTERS", counts.sum()) != counts.sum():
        raise ValueError(
            f"the counts add up to {counts.sum():.0f}, but NUMBER VOTERS is {facts['VOTERS']}; "
            "the file may be cut short"
        )
    return Votes(_tell_apart(names), ranks, counts)


def _parse_vote(line: str, columns: dict[int, int]) -> tuple[int, dict[int, int]]:
    """The count, and the rank by column."""
    vote = _VOTE.fullmatch(line)
    if not vote:
        raise ValueError(f"{quote(line)} is not a count and an order, such as '5: 2,{{1,3}}'")
    places: dict[int, int] = {}
    for place, group in enumerate(re.findall(r"\{[^}]*\}|[0-9]+", vote[2] or ""), 1):
        for item in map(int, group.strip("{}").split(",")):
            if item not in columns:
                raise ValueError(f"there is no alternative {item}")
            if columns[item] in places:
                raise ValueError(f"the order has alternative {item} twice")
            places[columns[item]] = place
    return int(vote[1]), places


def _tell_apart(names: dict[int, str]) -> list[str]:
    """Items without a name, or with the same, are known by their numbers."""
    uses = Counter(names.values())
    return [
        (f"{name} ({item})" if uses[name] > 1 else name) if name else str(item)
        for item, name in names.items()
    ]
