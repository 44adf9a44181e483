import re
import shutil
import sys

import numpy as np
import pytest
from click.testing import CliRunner
from experimenting import VERSION_1, read_rows
from scipy import stats

from fastorder._cli import main
from fastorder.experiments._reporting.comparison import compare
from fastorder.experiments._reporting.plots import draw_figures
from fastorder.experiments._reporting.ranks import Ranking, rank_methods
from fastorder.experiments._reporting.tables import escape_latex
from fastorder.experiments._running.data import Data
from fastorder.experiments._running.folder import Folder
from fastorder.experiments._running.protocol import Settings
from fastorder.experiments._running.scores import score

NAMES = ["$a^$|b", "second", "third"]
TRUTH = np.int8([[1, 0], [0, 0]])


def report(*arguments):
    return CliRunner().invoke(main, ["report", *map(str, arguments)])


@pytest.fixture
def folder(tmp_path):
    """Hamming accuracy is 1 for BR, 3/4 for CC, and 1/2 for PR-H, or 1 on its decided half."""
    settings = Settings(("PR-H", "BR", "CC"), (0,), 2, 1, rule="paper")
    data = Data(np.zeros((4, 1)), np.vstack([TRUTH, TRUTH]))
    folder = Folder.start(tmp_path, settings, dict.fromkeys(NAMES, data))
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
    assert points == {"PR-H": [[-0.03, 0.5]], "BR": [[0, 1]], "CC": [[0.03, 0.75]]}
    assert figures["abstention"].axes[0].collections[0].get_offsets().tolist() == [[0.5, 0.5]]
    names = [text.get_text().strip() for text in figures["ranks"].axes[0].texts]
    assert names == ["BR (1.00)", "CC (2.00)", "PR-H (3.00)"]


def test_the_noise_plot_has_the_spread(folder):
    pytest.importorskip("matplotlib")
    folder.write(folder.settings.task("third", 0.0, 0, 1, "CC"), {"truth": TRUTH, "CC": TRUTH})
    figures = draw_figures(compare(folder, score(folder, "paper"), "hamming_accuracy"))
    bars = [bars.get_segments()[0][:, 1].tolist() for bars in figures["noise"].axes[2].collections]
    assert bars == [[0.5, 0.5], [1, 1], [0.75, 1]]


def test_every_metric_of_the_scores(finished, tmp_path):
    rows = [row for row in read_rows(finished / "scores.csv") if row["noise"] == "0.2"]
    metrics = list(rows[0])[5:]
    options = [f"--metric={metric}" for metric in metrics]
    assert report(finished, "--out", tmp_path, "--no-plots", *options).exit_code == 0
    sections = (tmp_path / "report.md").read_text(encoding="utf-8").split("\n## ")[1:]
    for metric, section in zip(metrics, sections, strict=True):
        mean = np.mean([float(row[metric]) for row in rows if row["method"] == "PR-H"])
        assert re.search(rf"Noise 0.2\n\n.*\n.*\n\| PR-H \| \**{mean:.4f}", section), metric
        assert ("| BR |" in section) == (rows[-1][metric] != "")
        assert "Average rank" in section


def test_latex_tables(folder):
    report(folder.path, "--metric", "hamming_accuracy", "--no-plots", "--latex")
    lines = (folder.path / "report" / "hamming_accuracy.tex").read_text("ascii").splitlines()
    header = r"Method & \$a\textasciicircum{}\$\textbar{}b & second & third & Average rank \\"
    assert header in lines
    assert "BR & " + r"\textbf{1.0000} $\pm$ 0.0000 & " * 3 + r"1.00 \\" in lines
    assert "PR-H" + r" & +0.5000 (50.0\%)" * 3 + r" \\" in lines
    assert lines[4].startswith(r"\caption{hamming\_accuracy at noise 0:")
    assert escape_latex("[a]_{#}\n\n\\b--%&~") == (
        r"{[}a]\_\{\#\} \textbackslash{}b-{}-\%\&\textasciitilde{}"
    )


def test_own_methods_and_pairs_of_rates_in_every_output(tmp_path):
    pytest.importorskip("matplotlib")
    name = r"_$\oops$|"
    settings = Settings(("BR",), (0, (0, 0.3)), 1, 1, fixed_test=True, estimators={name: "A()"})
    folder = Folder.start(tmp_path, settings, {"toy": Data(TRUTH, TRUTH)})
    for task in folder.missing():
        folder.write(task, {"truth": TRUTH, "BR": 1 - TRUTH, "estimator0": TRUTH})
    assert "only the variants" in report(tmp_path, "--metric", "aabs").output
    assert "give only one" in report(tmp_path, "--pdf", "--no-plots").output
    assert report(tmp_path, "--metric", "f1", "--pdf").exit_code == 0
    assert (tmp_path / "report" / "f1-ranks.pdf").read_bytes().startswith(b"%PDF")
    assert r"| \_\$\\oops\$\| | **1.0000**" in read_report(folder).split("### Noise 0:0.3")[1]
    figure = draw_figures(compare(folder, score(folder, "paper"), "f1"))["noise"]
    assert [text.get_text() for text in figure.legends[0].get_texts()] == ["BR", name]
    assert [text.get_text() for text in figure.axes[0].get_xticklabels()] == ["0", "0:0.3"]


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
    report(VERSION_1, "--out", tmp_path, "--no-plots")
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
