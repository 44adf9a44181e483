import errno
import json
import os
import re
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from experimenting import (
    DATA,
    N_TASKS,
    OPTIONS,
    VERSION_1,
    X,
    command,
    contents,
    read_rows,
    stored,
)
from scipy import sparse

from fastorder._learners import make_learner
from fastorder.experiments._running import run as _run
from fastorder.experiments._running import workers as _workers
from fastorder.experiments._running.folder import Folder, lock
from fastorder.experiments._running.methods import run_task
from fastorder.experiments._running.protocol import Settings, Task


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

    tasks = []
    monkeypatch.setattr(_run, "run_task", lambda *args: tasks.append(args) or run_task(*args))
    assert command(file, "--out", tmp_path, *OPTIONS.split()).exit_code == 0
    assert len(tasks) == N_TASKS - 5
    assert contents(tmp_path) == contents(finished)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--seed 1", "seed 0, not 1"),
        ("--rule paper", "rule consistent, not paper"),
        ("--methods BR", "methods PR-H,BR,CLR, not BR"),
        ("--labels -2", "other features or labels in =toy"),
        ("--param num_leaves=4", "learner_params none, not num_leaves=4"),
        ("--noise 0,0:0.2", "noise 0.0,0.2, not 0.0,0.0:0.2"),
        ("--noise 0:0.1:0.2", "or a pair of them"),
        ("--noise 1.5", "noise is a probability"),
        ("--noise nan", "noise is a probability"),
        ("--noise 0;0.1", "not a valid float"),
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


def test_a_locked_folder_is_refused_before_it_has_any_content(file, tmp_path):
    arguments = [str(file), "--out", str(tmp_path), *OPTIONS.split()]
    with lock(tmp_path):
        other = [sys.executable, "-m", "fastorder", "evaluate", *arguments]
        result = subprocess.run(other, capture_output=True, text=True)
    assert result.returncode == 1
    assert "another evaluate is running" in result.stderr
    assert contents(tmp_path) == {}


def test_the_lock_is_held_while_tasks_run(file, tmp_path, monkeypatch):
    def intrude(*arguments):
        with pytest.raises(OSError, match="another evaluate is running"), lock(tmp_path):
            pass
        return run_task(*arguments)

    monkeypatch.setattr(_run, "run_task", intrude)
    assert command(file, "--out", tmp_path, *OPTIONS.split(), "--methods", "BR").exit_code == 0


def test_a_refused_parameter_can_be_corrected(file, tmp_path):
    arguments = [file, "--out", tmp_path, *OPTIONS.split(), "--learner", "forest", "--param"]
    result = command(*arguments, "max_depth=deep")
    assert (result.exit_code, result.output.count("\n")) == (1, 1)
    assert "max_depth" in result.output
    assert command(*arguments, "n_estimators=1").exit_code == 0


def test_the_same_experiment_spelled_otherwise_resumes(file, finished):
    other = "--methods clr,BR,pr-h --noise 0.20,0,0,0.2:0.2 --labels 1 --labels-for =toy x,y,z"
    assert command(file, "--out", finished, *OPTIONS.split(), *other.split()).exit_code == 0
    folder = Folder.open(finished)
    as_sparse = {"=toy": replace(DATA, X=sparse.csr_array(X))}
    assert Folder.start(finished, folder.settings, as_sparse) == folder


@pytest.fixture
def old(tmp_path):
    return shutil.copytree(VERSION_1, tmp_path / "old")


def resume(old, *more):
    options = "--labels -3 --methods PR-H,BR --noise 0.1 --folds 2 --repeats 1"
    return command(VERSION_1 / "tiny.csv", "--out", old, *options.split(), *more)


def test_version_1_is_read_and_keeps_its_folds(old):
    (old / "summary.csv").unlink()
    assert resume(old).exit_code == 0
    assert read_rows(old / "summary.csv") == read_rows(VERSION_1 / "summary.csv")
    folder = Folder.open(old)
    for task in folder.settings.tasks(["tiny"]):
        assert np.array_equal(folder.read(task, "rows")[0], folder.settings.split(16, task)[1])


@pytest.mark.filterwarnings("ignore:.*other versions")
def test_version_1_resumes_with_the_predictions_that_it_would_have_had(old):
    for path in old.glob("predictions/*fold1*"):
        path.unlink()
    assert resume(old).exit_code == 0
    assert json.loads((old / "experiment.json").read_text())["format_version"] == 1
    for path in stored(VERSION_1):
        with np.load(path) as expected, np.load(old / "predictions" / path.name) as found:
            assert sorted(found) == sorted(expected)
            for name in ("rows", "truth", *{"BR"} & set(expected)):
                np.testing.assert_array_equal(found[name], expected[name], strict=True)


@pytest.mark.filterwarnings("default")
def test_two_revisions_of_a_learner_are_never_mixed(tmp_path, monkeypatch):
    # The released joint forest is revision 1, so any later one will do.
    monkeypatch.setattr(type(make_learner("joint-forest")), "revision", 9)
    old = shutil.copytree(VERSION_1.with_name("version-1-joint"), tmp_path / "old")
    before, learner = contents(old), ("--learner", "joint-forest")
    assert "Warning" not in resume(old, *learner).output
    assert contents(old / "predictions") == contents(
        VERSION_1.with_name("version-1-joint") / "predictions"
    )
    assert (old / "summary.csv").read_bytes() == before[Path("summary.csv")]

    stored(old)[0].unlink()
    kept = contents(old / "predictions")
    assert "every task is run again" in resume(old, *learner).output
    assert contents(old / "revision1" / "predictions") == kept
    assert (old / "revision1" / "summary.csv").read_bytes() == before[Path("summary.csv")]
    assert len(Folder.open(old / "revision1").missing()) == 1
    assert resume(tmp_path / "new", *learner).exit_code == 0
    assert contents(tmp_path / "new").items() <= contents(old).items()


@pytest.mark.filterwarnings("default")
def test_other_versions_are_recorded(old, monkeypatch):
    monkeypatch.setattr(_workers, "installed_versions", lambda: {"fastorder": "9"})
    (old / "predictions/data0-noise0.1-repeat0-fold0-labels.npz").unlink()
    assert "started with other versions" in resume(old).output
    assert [versions["fastorder"] for versions in Folder.open(old).versions] == ["0.1.0", "9"]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format_version": 3}, "format version 3"),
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
    with pytest.raises(ValueError, match=message):
        Folder.open(old)


@pytest.mark.parametrize("name", vars(Settings()))
def test_a_setting_of_the_wrong_type_is_named(finished, tmp_path, name):
    manifest = json.loads((finished / "experiment.json").read_text())
    wrong_scalar = 1 if isinstance(manifest["settings"][name], bool) else True
    for value in ("text" if name == "estimators" else {"a": 1}, [{}], wrong_scalar):
        manifest["settings"][name] = value
        (tmp_path / "experiment.json").write_text(json.dumps(manifest))
        with pytest.raises(ValueError, match=f"{name} cannot be"):
            Folder.open(tmp_path)


def test_a_damaged_task_is_named_or_harmless(old):
    folder = Folder.open(old)
    task = Task("tiny", 0.1, 0, 0, "labels")
    whole, expected = folder.file(task).read_bytes(), folder.read(task, "truth", "BR")
    damaged = [whole[:size] for size in range(0, len(whole), 50)]
    damaged += [whole[:i] + bytes([whole[i] ^ 0x81]) + whole[i + 1 :] for i in range(len(whole))]
    errors = []
    for content in damaged:
        folder.file(task).write_bytes(content)
        try:
            assert np.array_equal(folder.read(task, "truth", "BR"), expected)
        except ValueError as error:
            errors.append(str(error))
    assert errors
    assert all("fold0-labels.npz is damaged" in error for error in errors)
