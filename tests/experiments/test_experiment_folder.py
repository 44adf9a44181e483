"""Resuming an experiment, and what protects its folder."""

import errno
import json
import os
import re
import shutil
from pathlib import Path

import numpy as np
import pytest
from experimenting import (
    N_TASKS,
    OPTIONS,
    VERSION_1,
    X,
    Y,
    Zeros,
    command,
    contents,
    quick,
    read_rows,
    stored,
)
from scipy import sparse

from fastorder import __version__

SETTINGS = (
    "methods noise folds repeats learner rule seed paper time_limit fixed_test learner_params "
    "one_model learner_revision estimators per recall calibration_revision learner_digest "
    "estimator_digests"
)


def test_full_disk_then_resume(file, finished, tmp_path, monkeypatch):
    def fsync(descriptor):
        if len(stored(tmp_path)) == 5:
            raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", fsync)
        result = command(file, "--out", tmp_path, *OPTIONS.split())
    assert result.exit_code == 1
    assert re.fullmatch("Error: .*No space left on device.*\n", result.output)
    assert len(list((tmp_path / "predictions").iterdir())) == 5

    written = {path: path.stat().st_ino for path in stored(tmp_path)}
    assert command(file, "--out", tmp_path, *OPTIONS.split()).exit_code == 0
    assert len(stored(tmp_path)) == N_TASKS
    assert {path: path.stat().st_ino for path in written} == written
    assert contents(tmp_path) == contents(finished)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--seed 1", "seed 0, not 1"),
        ("--rule paper", "rule consistent, not paper"),
        ("--labels -2", "other features or labels in =toy"),
        ("--param num_leaves=4", "learner_params none, not num_leaves=4"),
        ("--noise 0:0.1:0.2:0.3", "or two or three of them"),
        ("--noise 1.5", "noise is a probability"),
        ("--noise nan", "noise is a probability"),
        ("--noise 0;0.1", "not a valid float"),
        ("--noise 0:auto", "the methods named corrected estimate it"),
        ("--methods PR", "'PR' is not one of"),
        ("--methods CC --learner joint-forest", "cannot use joint-forest"),
        ("--folds 1", "folds must be an integer from 2"),
        ("--folds 41", "40 rows, too few for 41 folds"),
        ("--repeats 9999", "past the limit"),
        ("--seed -1", "seed must be"),
        ("--time-limit 0", "time limit must be positive"),
        ("--paper", "the paper's folds is 5, not 2"),
        ("--labels -1", "needs at least 2"),
        ("--labels-for other 3", "must be one of '=toy'; got 'other'"),
        ("--jobs 0", "n_jobs must be a nonzero integer"),
        ("elsewhere/=toy.arff.gz", "would both be named =toy"),
        ("absent.csv", "absent.csv"),
    ],
)
def test_refusals_change_nothing(file, finished, options, message):
    before = contents(finished)
    result = command(file, "--out", finished, *OPTIONS.split(), *options.split())
    assert result.exit_code != 0
    assert message in result.output
    assert result.output.count("\n") == 1
    assert contents(finished) == before


def test_a_folder_of_other_files_is_refused(file, tmp_path):
    (tmp_path / "summary.csv").write_text("mine")
    assert "not an experiment folder" in command(file, "--out", tmp_path, *OPTIONS.split()).output
    assert contents(tmp_path) == {Path("summary.csv"): b"mine"}


def run_with_an_intruder(folder):
    """The errors of a second run, started within each task of the first."""
    errors = []

    class Intruder(Zeros):
        def fit(self, X, Y):
            with pytest.raises(BlockingIOError) as caught:
                quick((X, Y), folder)
            errors.append(str(caught.value))
            return super().fit(X, Y)

    quick((X, Y), folder, methods=[], estimators={"a": Intruder()}, folds=2)
    assert len(errors) == 2
    return errors


def test_a_second_run_is_refused(tmp_path):
    assert all("another evaluate is running" in error for error in run_with_an_intruder(tmp_path))


@pytest.mark.parametrize("code", [errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP])
def test_a_file_system_without_locks(tmp_path, monkeypatch, code):
    def flock(*arguments):
        raise OSError(code, os.strerror(code))

    monkeypatch.setattr(pytest.importorskip("fcntl"), "flock", flock)
    for error in run_with_an_intruder(tmp_path):
        assert re.search(r"has no locks \(flock\), so .*\.running .* delete it", error)
    assert len(quick((X, Y), tmp_path, folds=2)) == 2
    assert not (tmp_path / ".running").exists()


def test_a_refused_parameter_can_be_corrected(file, tmp_path):
    arguments = [file, "--out", tmp_path, *OPTIONS.split(), "--learner", "forest", "--param"]
    result = command(*arguments, "max_depth=deep")
    assert (result.exit_code, result.output.count("\n")) == (1, 1)
    assert "max_depth" in result.output
    assert command(*arguments, "n_estimators=1").exit_code == 0


def test_the_same_experiment_spelled_otherwise_resumes(file, finished):
    before = contents(finished)
    other = "--methods clr,BR,pr-h --noise 0.20,0,0:0:0,0.2:0.2 --labels 1 --labels-for =toy x,y,z"
    assert command(file, "--out", finished, *OPTIONS.split(), *other.split()).exit_code == 0
    quick({"=toy": (sparse.csr_array(X), Y)}, finished, learner="lightgbm", folds=2, repeats=2)
    assert contents(finished) == before


@pytest.fixture
def old(tmp_path):
    return shutil.copytree(VERSION_1, tmp_path / "old")


def resume(old, *more):
    options = "--labels -3 --methods PR-H,BR --noise 0.1 --folds 2 --repeats 1"
    return command(VERSION_1 / "tiny.csv", "--out", old, *options.split(), *more)


def test_version_1_is_read(old):
    (old / "summary.csv").unlink()
    assert resume(old).exit_code == 0
    assert read_rows(old / "summary.csv") == read_rows(VERSION_1 / "summary.csv")


@pytest.mark.filterwarnings("ignore:.*other versions")
def test_version_1_resumes_with_the_predictions_that_it_would_have_had(old):
    for path in old.glob("predictions/*fold1*"):
        path.unlink()
    assert resume(old).exit_code == 0
    assert json.loads((old / "experiment.json").read_text())["format_version"] == 4
    for path in stored(VERSION_1):
        with np.load(path) as expected, np.load(old / "predictions" / path.name) as found:
            assert set(found) - {"PR-H.pairs"} == set(expected)
            for name in ("rows", "truth", *{"BR"} & set(expected)):
                np.testing.assert_array_equal(found[name], expected[name], strict=True)


@pytest.mark.filterwarnings("default")
def test_two_revisions_of_a_learner_are_never_mixed(tmp_path):
    old = shutil.copytree(VERSION_1.with_name("version-1-joint"), tmp_path / "old")
    before, learner = contents(old), ("--learner", "joint-forest")
    assert "Warning" not in resume(old, *learner).output
    assert contents(old / "predictions") == contents(
        VERSION_1.with_name("version-1-joint") / "predictions"
    )
    assert (old / "summary.csv").read_bytes() == before[Path("summary.csv")]

    stored(old)[0].unlink()
    kept = contents(old / "predictions")
    assert "tasks of PR-H, BR are to run again" in resume(old, *learner).output
    assert contents(old / "revision1" / "predictions") == kept
    assert (old / "revision1" / "summary.csv").read_bytes() == before[Path("summary.csv")]
    assert (old / "revision1" / "experiment.json").read_bytes() == before[Path("experiment.json")]
    assert resume(tmp_path / "new", *learner).exit_code == 0
    assert contents(tmp_path / "new").items() <= contents(old).items()


@pytest.mark.filterwarnings("default")
def test_other_versions_are_recorded(old):
    (old / "predictions/data0-noise0.1-repeat0-fold0-labels.npz").unlink()
    assert "started with other versions" in resume(old).output
    versions = json.loads((old / "experiment.json").read_text())["versions"]
    assert [entry["fastorder"] for entry in versions] == ["0.1.0", __version__]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format_version": 5}, "format version 5"),
        ({"format": "other"}, "its format is not"),
        ({"settings": {}}, "it lacks 'learner'"),
        ({"datasets": 3}, "cannot read .*: datasets cannot be 3"),
        ({"datasets": []}, "at least one data set"),
        ({"datasets": [{"name": "a", "rows": 4, "labels": 2, "sha256": ""}] * 2}, "only once"),
        ({"datasets": [{"name": 7}]}, "name cannot be 7"),
        ({"versions": ["0.1.0"]}, "an item of versions cannot be '0.1.0'"),
    ],
)
def test_bad_manifest(old, change, message):
    manifest = old / "experiment.json"
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | change))
    assert re.search(message, resume(old).output)


@pytest.mark.parametrize("name", SETTINGS.split())
def test_a_setting_of_the_wrong_type_is_named(finished, tmp_path, name):
    manifest = json.loads((finished / "experiment.json").read_text())
    wrong_scalar = 1 if isinstance(manifest["settings"][name], bool) else True
    for value in (
        "text" if name in ("estimators", "estimator_digests") else {"a": 1},
        [{}],
        wrong_scalar,
    ):
        manifest["settings"][name] = value
        (tmp_path / "experiment.json").write_text(json.dumps(manifest))
        with pytest.raises(ValueError, match=f"{name} cannot be"):
            quick((X, Y), tmp_path)


def test_a_damaged_task_is_named_or_harmless(tmp_path):
    def run():
        return quick((X[:4], Y[:4]), tmp_path, test=(X[:4], Y[:4]), noise=0)

    expected, (path,) = run(), stored(tmp_path)
    whole, errors = path.read_bytes(), []
    damaged = [whole[:size] for size in range(0, len(whole), 50)]
    damaged += [
        whole[:i] + bytes([whole[i] ^ 0x81]) + whole[i + 1 :] for i in range(0, len(whole), 7)
    ]
    for content in damaged:
        path.write_bytes(content)
        try:
            assert run().equals(expected)
        except ValueError as error:
            errors.append(str(error))
    assert errors
    assert all("fold0-labels.npz is damaged" in error for error in errors)
