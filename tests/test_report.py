import shutil
import sys
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner
from scipy import stats

from fastorder._cli import main
from fastorder.datasets import Dataset
from fastorder.experiments._comparison import compare
from fastorder.experiments._folder import Folder
from fastorder.experiments._plots import draw_figures
from fastorder.experiments._protocol import Settings
from fastorder.experiments._ranks import Ranking, rank_methods
from fastorder.experiments._scores import score

NAMES = ["$a^$|b", "second", "third"]
TRUTH = np.int8([[1, 0], [0, 0]])


def report(*arguments):
    return CliRunner().invoke(main, ["report", *map(str, arguments)])


@pytest.fixture
def folder(tmp_path):
    """Hamming accuracy is 1 for BR, 3/4 for CC, and 1/2 for PR-H, or 1 on its decided half."""
    settings = Settings(("PR-H", "BR", "CC"), (0,), 2, 1, rule="paper")
    data = Dataset(np.zeros((4, 1)), np.vstack([TRUTH, TRUTH]), ["x"], ["a", "b"])
    folder = Folder.start(tmp_path / "run", settings, dict.fromkeys(NAMES, data))
    predictions = {
        "truth": TRUTH,
        "BR": TRUTH,
        "CC": np.int8([[1, 1], [0, 0]]),
        "PR-H.paper": np.int8([[1, 0], [1, 1]]),
        "PR-H.consistent": TRUTH,
        "PR-H.abstain": np.int8([[1, 0], [-1, -1]]),
        "PR-H.proven": np.ones(2, bool),
    }
    for task in folder.missing():
        folder.write(task, predictions)
    return folder


def read_report(folder):
    return (folder.path / "report" / "report.md").read_text(encoding="utf-8")


def test_tables(folder):
    assert report(folder.path, "--metric", "hamming_accuracy", "--no-plots").exit_code == 0
    text = read_report(folder)
    assert r"| Method | \$a^\$\|b | second | third | Average rank |" in text
    assert f"| PR-H |{' 0.5000 ± 0.0000 |' * 3} 3.00 |" in text
    assert f"| BR |{' **1.0000** ± 0.0000 |' * 3} 1.00 |" in text
    assert f"| PR-H |{' +0.5000 (50.0%) |' * 3}" in text
    # The statistic is 6 on two degrees of freedom, so p = exp(-3).
    assert "over 3 data sets: p = 0.05. Two methods differ" in text


def test_other_rule_and_a_metric_where_lower_is_better(folder):
    report(folder.path, "--metric", "mfrd", "--rule", "consistent", "--no-plots")
    assert f"| PR-H |{' **0.0000** ± 0.0000 |' * 3} 1.50 |" in read_report(folder)


@pytest.mark.filterwarnings("default")
def test_unfinished_cells_are_left_out(folder):
    folder.file(folder.settings.task("third", 0.0, 0, 1, "CC")).unlink()
    assert "1 tasks are missing" in report(folder.path, "--no-plots").output
    assert f"| CC |{' 0.7500 ± 0.0000 |' * 2}  | 2.00 |" in read_report(folder)
    assert "over 2 data sets" in read_report(folder)
    shutil.rmtree(folder.path / "predictions")
    assert "resume evaluate" in report(folder.path, "--force").output


def test_gain_leaves_out_folds_with_nothing_decided(folder):
    task = folder.settings.task("third", 0.0, 0, 1, "PR-H")
    with np.load(folder.file(task)) as arrays:
        predictions = {**arrays, "PR-H.abstain": np.full((2, 2), -1)}
    folder.write(task, predictions)
    comparison = compare(folder, score(folder, "paper"), "hamming_accuracy")
    assert (comparison.gain[0, 2, 0], comparison.abstained[0, 2, 0]) == (0.5, 0.75)


def test_figures_show_the_scores(folder):
    pytest.importorskip("matplotlib")
    figures = draw_figures(compare(folder, score(folder, "paper"), "hamming_accuracy"))
    first = figures["noise"].axes[0]
    assert first.get_title() == NAMES[0]
    points = {line.get_label(): line.get_xydata().tolist() for line in first.lines}
    assert points == {"PR-H": [[0, 0.5]], "BR": [[0, 1]], "CC": [[0, 0.75]]}
    assert figures["abstention"].axes[0].collections[0].get_offsets().tolist() == [[0.5, 0.5]]
    names = [text.get_text().strip() for text in figures["ranks"].axes[0].texts]
    assert names == ["BR (1.00)", "CC (2.00)", "PR-H (3.00)"]


def test_plots_are_written_and_not_replaced_unasked(folder):
    pytest.importorskip("matplotlib")
    assert report(folder.path, "--metric", "f1").exit_code == 0
    for kind in ("noise", "abstention", "ranks"):
        assert (folder.path / "report" / f"f1-{kind}.png").read_bytes().startswith(b"\x89PNG")
        assert f"(f1-{kind}.png)" in read_report(folder)
    before = read_report(folder)
    assert "--force" in report(folder.path, "--no-plots").output
    assert read_report(folder) == before
    assert report(folder.path, "--no-plots", "--force").exit_code == 0
    assert read_report(folder) != before


def test_without_matplotlib_nothing_is_written(folder, monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib.figure", None)
    assert "extra [plot]" in report(folder.path).output
    assert not (folder.path / "report").exists()


def test_version_1_and_no_experiment(tmp_path):
    assert "is not an experiment folder" in report(tmp_path).output
    report(Path(__file__).parent / "data" / "experiment-v1", "--out", tmp_path, "--no-plots")
    text = (tmp_path / "report.md").read_text(encoding="utf-8")
    assert "| PR-H | **0.4625** ± 0.2125 | 1.00 |" in text
    assert "needs at least two data sets" in text


def test_ranks_against_the_formulas():
    scores = np.random.default_rng(0).random((14, 4))
    ranks = (4 - scores.argsort(axis=1).argsort(axis=1)).mean(axis=0)
    statistic = 12 * 14 / (4 * 5) * ((ranks**2).sum() - 4 * 25 / 4)
    ranking = rank_methods(scores)
    assert ranking.ranks == pytest.approx(ranks)
    assert ranking.p_value == pytest.approx(stats.chi2.sf(statistic, 3))
    # Nemenyi's critical value for four methods is 2.569.
    assert ranking.critical_difference == pytest.approx(2.569 * (4 * 5 / (6 * 14)) ** 0.5, abs=1e-3)


def test_ties_share_their_rank():
    ranking = rank_methods(np.array([[0.3, 0.1 + 0.2, 0.3]] * 2))
    assert (ranking.ranks.tolist(), ranking.p_value) == ([2, 2, 2], 1)


def test_groups_are_maximal_and_wait_for_friedman():
    ranks = np.array([5.0, 1.0, 1.5, 2.0, 2.8])
    assert Ranking(ranks, 9, 0.01, 1.1).groups() == [(1.0, 2.0), (2.0, 2.8)]
    assert Ranking(ranks, 9, 0.2, 1.1).groups() == [(1.0, 5.0)]
