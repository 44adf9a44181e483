"""`fastorder solve` and `fastorder demo`."""

import io
import re

import numpy as np
import pytest
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st
from oracle import VARIANT_NAMES, random_proba

import fastorder
from fastorder._cli import main
from fastorder._cli._digits import load_segments
from fastorder._cli._proba_files import read_proba

PROBA = random_proba(0, 5, 6).astype(np.float32)


def run(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)


def saved(save, **arrays):
    stream = io.BytesIO()
    save(stream, **arrays)
    return stream.getvalue()


FILES = [saved(np.save, arr=PROBA), saved(np.savez_compressed, labels=[1], proba=PROBA)]


@pytest.mark.parametrize("content", FILES, ids=["npy", "npz"])
def test_solve_writes_orders_and_labels(tmp_path, content):
    (tmp_path / "in").write_bytes(content)
    result = run(
        "solve", tmp_path / "in", "--variant=pa-s-2", "--rule=paper", "-o", tmp_path / "out.npz"
    )
    assert result.stdout.startswith("PA-S-2: 5 of 5 proven optimal, K = 6, ")
    orders = fastorder.solve(PROBA, order="partial", target="subset", height=2)
    with np.load(tmp_path / "out.npz") as written:
        assert np.array_equal(written["states"], orders.states)
        assert np.array_equal(written["objective"], orders.objective)
        assert np.array_equal(written["labels"], orders.to_labels("paper"))
        assert np.array_equal(written["partial_labels"], orders.to_partial_labels())


def test_solve_runs_all_variants(tmp_path):
    np.save(tmp_path / "in.npy", PROBA)
    lines = run("solve", tmp_path / "in.npy").stdout.splitlines()
    assert [line.partition(":")[0] for line in lines] == VARIANT_NAMES


def test_solve_for_f1(tmp_path):
    np.save(tmp_path / "in.npy", PROBA)
    mean = fastorder.solve(PROBA, target="f1", height=2).objective.mean()
    assert f"objective {mean:.6f}" in run("solve", tmp_path / "in.npy", "--variant=PR-F-2").stdout


def test_solve_reports_a_time_limit(tmp_path):
    np.save(tmp_path / "in.npy", random_proba(0, 1, 60))
    result = run("solve", tmp_path / "in.npy", "--variant=PR-H", "--time-limit", 0.01)
    assert re.match("PR-H: 0 of 1 proven.*largest gap", result.stdout)
    assert result.stderr.startswith("Warning: 1 of 1 orders are not proven")


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        (b"0.1,0.2", [], "not a NumPy"),
        (b"", [], "not a NumPy"),
        (FILES[0][:-9], [], "cannot read"),
        (FILES[1][:-9], [], "cannot read"),
        (saved(np.savez, p=PROBA), [], "no array named proba, only ['p']"),
        (saved(np.save, arr=np.array([print], object)), [], "cannot read"),
        (saved(np.save, arr=-PROBA), ["-o", "new"], "proba[0, 0, 0] is negative"),
        (FILES[0], ["-o", "old"], "give --force"),
        (FILES[0], ["-o", "in", "--force"], "is an input"),
        (FILES[0], ["-o", "new", "--variant=PR-H", "--variant=PA-H"], "one variant"),
        (FILES[0], ["--variant", "PR"], "Invalid value for '--variant'"),
    ],
    ids=range(11),
)
def test_bad_input_gets_one_line_and_writes_nothing(
    tmp_path, monkeypatch, content, options, message
):
    monkeypatch.chdir(tmp_path)
    files = {"in": content, "old": b"precious"}
    for name, data in files.items():
        (tmp_path / name).write_bytes(data)
    result = run("solve", "in", *options)
    assert result.exit_code != 0
    assert message in result.stderr
    assert len(result.stderr.splitlines()) == 1
    assert {path.name: path.read_bytes() for path in tmp_path.iterdir()} == files


@given(st.sampled_from(FILES), st.integers(0, 999), st.integers(1, 255))
def test_a_damaged_file_is_read_or_refused(tmp_path_factory, content, position, flip):
    damaged = bytearray(content)
    damaged[position % len(content)] ^= flip
    path = tmp_path_factory.mktemp("damaged") / "in"
    path.write_bytes(damaged)
    try:
        outcome = read_proba(path)
    except ValueError as error:
        outcome = str(error)
    assert isinstance(outcome, np.ndarray) or str(path) in outcome


def test_the_demo_learns_the_segments():
    assert load_segments()[1][:10].sum(axis=1).tolist() == [6, 2, 5, 5, 4, 5, 6, 3, 7, 6]
    output = run("demo").stdout
    assert output.count("450 of 450 orders proven optimal") == 2
    preorder, preorder_abstaining, partial, partial_abstaining = map(
        float, re.findall(r"F1 ([\d.]+)", output)
    )
    assert min(preorder, preorder_abstaining, partial_abstaining) > 0.97
    # An eight lights every segment, so its partial order has no arcs: a tenth of the images.
    assert 0.85 < partial < 0.93
