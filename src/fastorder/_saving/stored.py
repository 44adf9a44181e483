"""A model as files and pickles hold it: named arrays, in groups that each have a kind."""

from dataclasses import dataclass, replace
from typing import Any

from numpy.typing import NDArray

Arrays = dict[str, NDArray[Any]]
# The kind of each group, and the arrays of all. Those of a group are named `group/name`.
Groups = tuple[dict[str, str], Arrays]


@dataclass(frozen=True)
class Stored:
    """The first of the `kinds` says which class reads all groups."""

    kinds: dict[str, str]
    arrays: Arrays
    n_features: int
    n_labels: int
    n_states: int

    def group(self, group: str, *names: str) -> list[NDArray[Any]]:
        return [self.arrays[f"{group}/{name}"] for name in names]

    def part(self, part: str, n_states: int) -> "Stored":
        """What `join_parts` stored under this name."""

        def select(named: dict[str, Any]) -> dict[str, Any]:
            names = (name for name in named if name.startswith(f"{part}/"))
            return {name.removeprefix(f"{part}/"): named[name] for name in names}

        kinds, arrays = select(self.kinds), select(self.arrays)
        return replace(self, kinds=kinds, arrays=arrays, n_states=n_states)


def make_group(group: str, kind: str, arrays: Arrays) -> Groups:
    return {group: kind}, {f"{group}/{name}": array for name, array in arrays.items()}


def join_parts(*whole: Groups, **parts: Groups) -> Groups:
    """All these groups together, those of the `parts` under their part's name."""
    kinds: dict[str, str] = {}
    arrays: Arrays = {}
    prefixed = [("", groups) for groups in whole]
    prefixed += [(f"{name}/", groups) for name, groups in parts.items()]
    for prefix, (part_kinds, part_arrays) in prefixed:
        kinds |= {prefix + group: kind for group, kind in part_kinds.items()}
        arrays |= {prefix + name: array for name, array in part_arrays.items()}
    return kinds, arrays
