"""Draws concepts.png, from the example in concepts.md: `python docs/draw_concepts.py`."""

from itertools import combinations
from pathlib import Path
from typing import Any

import matplotlib.pyplot as plt
import numpy as np

import fastorder

NAMES = ["sea", "beach", "snow", "boat"]
PROBA = np.array(
    [
        [0.20, 0.05, 0.15, 0.60],
        [0.70, 0.05, 0.20, 0.05],
        [0.30, 0.10, 0.35, 0.25],
        [0.40, 0.05, 0.45, 0.10],
        [0.25, 0.20, 0.35, 0.20],
        [0.05, 0.30, 0.60, 0.05],
    ]
)
STATES = ["first over\nsecond", "second\nover first", "incom-\nparable", "tied"]
# How a label is marked, by its value.
MARKS = {
    1: {"facecolor": "#cfe2f7", "edgecolor": "#2563a8"},
    0: {"facecolor": "white", "edgecolor": "#666666"},
    -1: {"facecolor": "#fdf0cf", "edgecolor": "#b7791f", "linestyle": "--"},
}

orders = fastorder.solve(PROBA)
figure = plt.figure(figsize=(10, 3.6))
ax = figure.add_axes((0, 0, 1, 1), xlim=(0, 100), ylim=(36, 0))
ax.set_axis_off()


def write(x: float, y: float, text: object, mark: int | None = None, **style: Any) -> None:
    box = None if mark is None else {"boxstyle": "round,pad=0.35", **MARKS[mark]}
    ax.text(x, y, str(text), **{"ha": "center", "va": "center", "size": 11, "bbox": box} | style)


def point(start: tuple[float, float], end: tuple[float, float], style: str, color: str) -> None:
    ax.annotate("", end, start, arrowprops={"arrowstyle": style, "color": color, "lw": 1.5})


write(23, 2.5, "1. Learn each pair's probabilities", weight="bold", size=12)
for state, name in enumerate(STATES):
    write(18 + 7.6 * state, 7.5, name, size=9.5)
for pair, names in enumerate(combinations(NAMES, 2)):
    y = 12 + 3.4 * pair
    write(2, y, ", ".join(names), ha="left")
    for state, chance in enumerate(PROBA[pair]):
        weight = "bold" if state == PROBA[pair].argmax() else "normal"
        frame = {"facecolor": "none", "edgecolor": "#222222", "pad": 3}
        chosen = frame if state == orders.states[0, pair] else None
        write(18 + 7.6 * state, y, f"{chance:.2f}", weight=weight, bbox=chosen)
write(23, 33.5, "bold: the likeliest state    framed: the state in the best order", size=9.5)

write(61, 2.5, "2. Find the best order", weight="bold", size=12)
write(58, 14, "sea = beach", 1)
point((58, 16), (58, 24), "-|>", "#222222")
write(60.5, 20, "over", size=9.5)
write(58, 26, "snow", 0)
write(68, 20, "boat", -1)
write(61, 33.5, "boat is incomparable with all", size=9.5)

write(87.5, 2.5, "3. Read the labels", weight="bold", size=12)
readings = {"no\nabstention": orders.to_labels(), "with\nabstention": orders.to_partial_labels()}
for column, (title, labels) in enumerate(readings.items()):
    write(86 + 8.7 * column, 7.5, title, size=9.5)
    for row, value in enumerate(labels[0].tolist()):
        write(86 + 8.7 * column, 13 + 4.7 * row, f"{value:^3}", value)
for row, name in enumerate(NAMES):
    write(77.8, 13 + 4.7 * row, name, ha="left")

for x in (46, 72.5):
    point((x, 20), (x + 4, 20), "simple,head_width=1,head_length=0.7,tail_width=0.4", "#bbbbbb")
figure.savefig(Path(__file__).with_name("concepts.png"), dpi=100)
