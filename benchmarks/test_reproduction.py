"""The published accuracy on emotions, and what it costs to reproduce."""

import csv

import pytest

from fastorder._experiments.protocol import PAPER, Settings
from fastorder._experiments.run import evaluate
from fastorder._experiments.scores import Cell
from fastorder._variants import VARIANTS
from fastorder.datasets import load


@pytest.mark.long
def test_emotions_is_within_a_hundredth_of_the_published_f1(benchmark, shared, tmp_path):
    data = {"emotions": load(shared / "data" / "emotions.arff")}
    settings = Settings((*VARIANTS, "BR"), noise=(0,), repeats=1, paper=True, **PAPER)
    scores = benchmark.pedantic(evaluate, (data, tmp_path, settings), rounds=1)
    with (shared / "published" / "accuracy.csv").open(encoding="utf-8") as stream:
        published = {
            Cell(row["dataset"], row["method"], float(row["noise"])): float(row["mean"])
            for row in csv.DictReader(stream)
            if row["metric"] == "f1"
        }
    assert len(scores) == 9
    for cell, values in scores.items():
        assert values["f1"].mean() == pytest.approx(published[cell], abs=0.01), cell
