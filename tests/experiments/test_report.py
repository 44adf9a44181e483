import re
import shutil
import sys

import numpy as np
import pytest
from click.testing import CliRunner
from experimenting import VERSION_1, Zeros, quick, read_arrays, read_rows, stored
from sklearn.dummy import DummyClassifier

from fastorder._cli import main

NAMES = ["$a^$|b", "second", "third"]
TRUTH = np.int8([[1, 0], [0, 0]])


def report(*arguments):
    return CliRunner().invoke(main, ["report", *map(str, arguments)])


@pytest.fixture
def folder(tmp_path):
    """Hamming accuracy is 1 for BR, 3/4 for CC, and 1/2 for PR-H, or 1 on its decided half."""
    data = np.arange(4)[:, None], np.vstack([TRUTH, TRUTH])
    methods = ["PR-H", "BR", "CC"]
    quick(
        dict.fromkeys(NAMES, data),
        tmp_path,
        methods=methods,
        learner=DummyClassifier(),
        noise=0,
        folds=2,
        rule="paper",
    )
    predictions = {
        "truth": TRUTH,
        "BR": TRUTH,
        "CC": np.int8([[1, 1], [0, 0]]),
        "PR-H.paper": np.int8([[1, 0], [1, 1]]),
        "PR-H.consistent": TRUTH,
        "PR-H.abstain": np.int8([[1, 0], [-1, -1]]),
        "PR-H.proven": np.ones(2, bool),
    }
    for path in stored(tmp_path):
        np.savez(path, **predictions)
    return tmp_path


def last_task(folder, family):
    return folder / "predictions" / f"data2-noise0.0-repeat0-fold1-{family}.npz"


def draw(folder, metric):
    """The report's figures by kind, caught as they are saved."""
    figure, saved = pytest.importorskip("matplotlib.figure"), []
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(figure.Figure, "savefig", lambda self, *args, **kwargs: saved.append(self))
        assert report(folder, "--metric", metric, "--force").exit_code == 0
    return dict(zip(re.findall(r"-(\w+)\.png", read_report(folder)), saved, strict=True))


def read_report(folder):
    return (folder / "report" / "report.md").read_text(encoding="utf-8")


def test_tables(folder):
    assert report(folder, "--metric", "hamming_accuracy", "--no-plots").exit_code == 0
    text = read_report(folder)
    assert r"| Method | \$a^\$\|b | second | third | Average rank |" in text
    assert f"| PR-H |{' 0.5000 ± 0.0000 |' * 3} 3.00 |" in text
    assert f"| BR |{' **1.0000** ± 0.0000 |' * 3} 1.00 |" in text
    assert f"| PR-H |{' +0.5000 (50.0%) |' * 3}" in text
    # The statistic is 6 on two degrees of freedom, so p = exp(-3).
    assert "over 3 data sets: p = 0.05. Two methods differ" in text


def test_other_rule_and_a_metric_where_lower_is_better(folder):
    report(folder, "--metric", "mfrd", "--rule", "consistent", "--no-plots")
    assert f"| PR-H |{' **0.0000** ± 0.0000 |' * 3} 1.50 |" in read_report(folder)


@pytest.mark.filterwarnings("default")
def test_unfinished_cells_are_left_out(folder):
    last_task(folder, "chain").unlink()
    assert "1 tasks are missing" in report(folder, "--no-plots").output
    assert f"| CC |{' 0.7500 ± 0.0000 |' * 2}  | 2.00 |" in read_report(folder)
    assert "over 2 data sets" in read_report(folder)
    shutil.rmtree(folder / "predictions")
    assert "resume evaluate" in report(folder, "--force").output


def test_gain_leaves_out_folds_with_nothing_decided(folder):
    path = last_task(folder, "preorder")
    np.savez(path, **read_arrays(folder, path.stem) | {"PR-H.abstain": np.full((2, 2), -1)})
    report(folder, "--metric", "hamming_accuracy", "--no-plots")
    assert f"| PR-H |{' +0.5000 (50.0%) |' * 2} +0.5000 (75.0%) |" in read_report(folder)


def test_figures_show_the_scores(folder):
    figures = draw(folder, "hamming_accuracy")
    first = figures["noise"].axes[0]
    assert first.get_title() == NAMES[0]
    points = {line.get_label(): line.get_xydata().tolist() for line in first.lines}
    assert points == {"PR-H": [[-0.03, 0.5]], "BR": [[0, 1]], "CC": [[0.03, 0.75]]}
    assert figures["abstention"].axes[0].collections[0].get_offsets().tolist() == [[0.5, 0.5]]
    names = [text.get_text().strip() for text in figures["ranks"].axes[0].texts]
    assert names == ["BR (1.00)", "CC (2.00)", "PR-H (3.00)"]


def test_the_noise_plot_has_the_spread(folder):
    np.savez(last_task(folder, "chain"), truth=TRUTH, CC=TRUTH)
    figures = draw(folder, "hamming_accuracy")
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
    report(folder, "--metric", "hamming_accuracy", "--no-plots", "--latex")
    lines = (folder / "report" / "hamming_accuracy.tex").read_text("ascii").splitlines()
    header = r"Method & \$a\textasciicircum{}\$\textbar{}b & second & third & Average rank \\"
    assert header in lines
    assert "BR & " + r"\textbf{1.0000} $\pm$ 0.0000 & " * 3 + r"1.00 \\" in lines
    assert "PR-H" + r" & +0.5000 (50.0\%)" * 3 + r" \\" in lines
    assert lines[4].startswith(r"\caption{hamming\_accuracy at noise 0:")


def test_latex_takes_any_name(tmp_path):
    quick({"[a]_{#}\n\n\\b--%&~": (TRUTH, TRUTH)}, tmp_path, learner=DummyClassifier(), folds=2)
    report(tmp_path, "--metric", "f1", "--no-plots", "--latex")
    escaped = r"{[}a]\_\{\#\} \textbackslash{}b-{}-\%\&\textasciitilde{}"
    assert f"Method & {escaped} &" in (tmp_path / "report" / "f1.tex").read_text("ascii")


def test_own_methods_and_pairs_of_rates_in_every_output(tmp_path):
    pytest.importorskip("matplotlib")
    name = r"_$\oops$|"
    data = TRUTH, 0 * TRUTH
    quick(data, tmp_path, test=data, estimators={name: Zeros()}, noise=[0, (0, 0.3)])
    assert "it needs abstentions or orders" in report(tmp_path, "--metric", "aabs").output
    assert "give only one" in report(tmp_path, "--pdf", "--no-plots").output
    assert report(tmp_path, "--metric", "f1", "--pdf").exit_code == 0
    assert (tmp_path / "report" / "f1-ranks.pdf").read_bytes().startswith(b"%PDF")
    assert r"| \_\$\\oops\$\| | **1.0000**" in read_report(tmp_path).split("### Noise 0:0.3")[1]
    figure = draw(tmp_path, "f1")["noise"]
    assert [text.get_text() for text in figure.legends[0].get_texts()] == ["BR", name]
    assert [text.get_text() for text in figure.axes[0].get_xticklabels()] == ["0", "0:0.3"]


def test_plots_are_written_and_not_replaced_unasked(folder):
    pytest.importorskip("matplotlib")
    assert report(folder, "--metric", "f1").exit_code == 0
    for kind in ("noise", "abstention", "ranks"):
        assert (folder / "report" / f"f1-{kind}.png").read_bytes().startswith(b"\x89PNG")
        assert f"(f1-{kind}.png)" in read_report(folder)
    before = read_report(folder)
    assert "--force" in report(folder, "--no-plots").output
    assert read_report(folder) == before
    assert report(folder, "--no-plots", "--force").exit_code == 0
    assert read_report(folder) != before


def test_without_matplotlib_nothing_is_written(folder, monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib.figure", None)
    assert "extra [plot]" in report(folder).output
    assert not (folder / "report").exists()


def test_version_1_and_no_experiment(tmp_path):
    assert "is not an experiment folder" in report(tmp_path).output
    report(VERSION_1, "--out", tmp_path, "--no-plots")
    text = (tmp_path / "report.md").read_text(encoding="utf-8")
    assert "| PR-H | **0.4625** ± 0.2125 | 1.00 |" in text
    assert "needs at least two data sets" in text
