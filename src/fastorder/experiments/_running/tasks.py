"""The units in which an experiment is run and scored."""

from itertools import product
from typing import NamedTuple

from .noise import Level, spell_level


class Task(NamedTuple):
    """One family of models on one fold: the unit that is run, stored and resumed."""

    dataset: str
    noise: Level
    repeat: int
    fold: int
    family: str

    def __str__(self) -> str:
        return (
            f"{self.dataset}, noise {spell_level(self.noise, 'g')}, {self.family}, "
            f"repeat {self.repeat}, fold {self.fold}"
        )


class Cell(NamedTuple):
    """What one mean is taken over the folds of."""

    dataset: str
    method: str
    noise: Level


class Scope(NamedTuple):
    """The three ways in which an experiment can grow."""

    datasets: tuple[str, ...]
    methods: tuple[str, ...]
    noise: tuple[Level, ...]

    def cells(self) -> list[Cell]:
        return [Cell(*cell) for cell in product(*self)]
