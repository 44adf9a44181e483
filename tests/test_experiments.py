import csv
import errno
import json
import os
import shutil
import signal
import subprocess
import sys
import threading
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner
from scipy import sparse
from sklearn.datasets import make_multilabel_classification
from sklearn.metrics import f1_score
from sklearn.model_selection import KFold

from fastorder import OrderClassifier, TimeLimitWarning, baselines
from fastorder._cli import main
from fastorder._learners.separate import SeparateLearner
from fastorder._variants import VARIANTS
from fastorder.datasets import Dataset
from fastorder.experiments import _run as run
from fastorder.experiments._folder import Folder
from fastorder.experiments._methods import run_task
from fastorder.experiments._protocol import METHODS, PAPER, Settings, Task

VERSION_1 = Path(__file__).parent / "data" / "experiment-v1"
X, Y = make_multilabel_classification(40, 4, n_classes=3, allow_unlabeled=False, random_state=0)
DATA = Dataset(X, Y.astype(np.int8), list("abcd"), list("xyz"))
OPTIONS = "--labels -3 --learner lightgbm --methods PR-H,BR,CLR --noise 0,0.2 --folds 2 --repeats 2"
N_TASKS = 16


def evaluate(*arguments):
    return CliRunner().invoke(main, ["evaluate", "-j1", *map(str, arguments)])


def contents(folder):
    return {p.relative_to(folder): p.read_bytes() for p in folder.rglob("[!.]*") if p.is_file()}


def read_rows(path):
    with path.open(encoding="utf-8") as stream:
        return list(csv.DictReader(stream))


def stored(folder):
    return list(folder.glob("predictions/*.npz"))


def wait_for_a_task(folder):
    deadline = time.monotonic() + 300
    while not stored(folder):
        assert time.monotonic() < deadline
        time.sleep(0.005)


@pytest.fixture(scope="module")
def file(tmp_path_factory):
    path = tmp_path_factory.mktemp("data") / "=toy.csv"
    np.savetxt(path, np.hstack([X, Y]), "%d", ",", header="a,b,c,d,x,y,z", comments="")
    return path


@pytest.fixture(scope="module")
def finished(file, tmp_path_factory):
    folder = tmp_path_factory.mktemp("finished")
    result = evaluate(file, "--out", folder, *OPTIONS.split())
    assert result.exit_code == 0, result.output
    assert len(stored(folder)) == N_TASKS
    return folder


def test_folds_partition_the_rows_and_differ_between_repeats():
    tests = [
        [Settings().split(23, Task("a", 0, repeat, fold, "labels"))[1] for fold in range(5)]
        for repeat in range(2)
    ]
    assert all(sorted(np.concatenate(repeat)) == list(range(23)) for repeat in tests)
    assert not np.array_equal(tests[0][0], tests[1][0])


def test_paper_repeats_the_authors_folds_and_fits_clean_ones_once():
    settings = Settings(**PAPER, paper=True, methods=("BR",), noise=(0, 0.3))
    for fold, expected in enumerate(KFold(5, shuffle=True, random_state=6).split(X)):
        assert np.array_equal(settings.split(40, Task("a", 0.3, 4, fold, "labels"))[1], expected[1])
    assert len(settings.tasks(["a"])) == 5 + 25


def test_noise_has_its_rate_and_is_the_same_for_every_method():
    labels, task = np.tile(np.int8([0, 1]), (20_000, 1)), Task("a", 0.3, 0, 0, "labels")
    noisy = Settings().add_noise(labels, task)
    assert np.allclose(noisy.mean(axis=0), [0.3, 0.7], atol=0.01)
    assert np.array_equal(noisy, Settings().add_noise(labels, task._replace(family="chain")))
    for other in (task._replace(fold=1), task._replace(repeat=1)):
        assert not np.array_equal(noisy, Settings().add_noise(labels, other))
    assert np.array_equal(labels, Settings().add_noise(labels, task._replace(noise=0)))


@pytest.mark.parametrize("learner", ["lightgbm", "joint-forest"])
def test_tasks_predict_what_the_public_estimators_do(learner):
    common = {"estimator": learner, "random_state": 7}
    models = {
        "BR": baselines.BinaryRelevance(**common, n_jobs=1),
        "CLR": baselines.CalibratedLabelRanking(**common, form="paper", n_jobs=1),
        "CLR-original": baselines.CalibratedLabelRanking(**common, n_jobs=1),
    }
    if learner == "lightgbm":
        models["CC"] = baselines.ClassifierChain(**common)
        models["ECC"] = baselines.ChainEnsemble(**common, n_jobs=1)
    settings = Settings((*VARIANTS, *models), (0.2,), 2, 1, learner, seed=7)
    found = {}
    for task in settings.tasks(["toy"]):
        if task.fold == 1:
            found |= run_task(DATA, task, settings)
    train, test = settings.split(40, task)
    fit = X[train], settings.add_noise(Y[train], task)

    for name, array in found.items():
        assert array.dtype == {"rows": np.int64, "proven": bool}.get(name.split(".")[-1], np.int8)
    assert np.array_equal(found["truth"], Y[found["rows"]])
    for name, model in models.items():
        assert np.array_equal(found[name], model.fit(*fit).predict(X[test])), name
    fitted = {
        order: OrderClassifier(**common, order=order, n_jobs=1).fit(*fit)
        for order in ("preorder", "partial")
    }
    for name, variant in VARIANTS.items():
        model = fitted[variant.order].set_params(**vars(variant))
        assert np.array_equal(found[f"{name}.abstain"], model.predict_partial(X[test])), name
        for rule in ("paper", "consistent"):
            expected = model.set_params(rule=rule).predict(X[test])
            assert np.array_equal(found[f"{name}.{rule}"], expected), name


def test_models_are_shared(monkeypatch):
    targets, fit = [], SeparateLearner.fit_models

    def count(self, X, Y, weights, own, *rest):
        targets.extend(own)
        return fit(self, X, Y, weights, own, *rest)

    monkeypatch.setattr(SeparateLearner, "fit_models", count)
    methods = tuple(method for method in METHODS if method not in ("CC", "ECC"))
    settings = Settings(methods, (0,), 2, 1, "lightgbm")
    for task in settings.tasks(["toy"]):
        run_task(DATA, task, settings)
    # In each fold: three pairs for preorders, for partial orders and for CLR, and three labels.
    assert len(targets) == 2 * 12


def test_scores_and_summary(finished):
    folds = [r for r in read_rows(finished / "scores.csv") if r["method"] == "BR"][4:]
    expected = []
    for row in folds:
        name = f"data0-noise0.2-repeat{row['repeat']}-fold{row['fold']}-labels.npz"
        with np.load(finished / "predictions" / name) as arrays:
            expected.append(f1_score(Y[arrays["rows"]], arrays["BR"], average="samples"))
    assert [float(row["f1"]) for row in folds] == pytest.approx(expected)
    summary = read_rows(finished / "summary.csv")
    assert len(summary) == 2 * (21 + 14 + 14)
    assert {
        "dataset": "'=toy",
        "method": "BR",
        "noise": "0.2",
        "metric": "f1",
        "mean": f"{np.mean(expected):.4f}",
        "std": f"{np.std(expected):.4f}",
    } in summary


def test_summary_has_the_published_names(finished, shared):
    ours, theirs = (
        read_rows(path) for path in (finished / "summary.csv", shared / "published/accuracy.csv")
    )
    assert list(ours[0]) == list(theirs[0])
    assert {row["method"] for row in theirs} == set(METHODS) - {"CLR-original"}
    for method in ("PR-H", "BR"):
        own, published = (
            {(row["noise"], row["metric"]) for row in rows if row["method"] == method}
            for rows in (ours, theirs)
        )
        assert own == {key for key in published if key[0] in ("0.0", "0.2")}


def test_full_disk_then_resume(file, finished, tmp_path, monkeypatch):
    def fsync(descriptor):
        if len(stored(tmp_path)) == 5:
            raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", fsync)
        result = evaluate(file, "--out", tmp_path, *OPTIONS.split())
    assert (result.exit_code, result.output) == (1, "Error: [Errno 28] No space left on device\n")
    assert len(list((tmp_path / "predictions").iterdir())) == 5

    tasks = []
    monkeypatch.setattr(run, "run_task", lambda *args: tasks.append(args) or run_task(*args))
    assert evaluate(file, "--out", tmp_path, *OPTIONS.split()).exit_code == 0
    assert len(tasks) == N_TASKS - 5
    assert contents(tmp_path) == contents(finished)


@pytest.mark.skipif(sys.platform == "win32", reason="needs process groups")
@pytest.mark.parametrize(("name", "jobs"), [("SIGINT", "2"), ("SIGKILL", "1")])
def test_signal_then_resume(file, finished, tmp_path, name, jobs):
    arguments = [str(file), "--out", str(tmp_path), *OPTIONS.split()]
    with subprocess.Popen(
        [sys.executable, "-m", "fastorder", "evaluate", "-j", jobs, *arguments],
        stderr=subprocess.PIPE,
        start_new_session=True,
        # A shell's background job ignores Ctrl-C, and its children would inherit that.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        wait_for_a_task(tmp_path)
        os.killpg(process.pid, getattr(signal, name))
        assert b"Traceback" not in process.communicate()[1]
    assert process.returncode != 0
    assert len(stored(tmp_path)) < N_TASKS
    assert evaluate(*arguments).exit_code == 0
    assert contents(tmp_path) == contents(finished)


def test_cluster_that_loses_a_worker(file, finished, tmp_path):
    distributed = pytest.importorskip("distributed")
    killed = []
    with distributed.LocalCluster(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
    ) as cluster:

        def kill_the_holder_of_the_data():
            wait_for_a_task(tmp_path)
            tasks = list(cluster.scheduler.tasks.values())
            (data,) = (task for task in tasks if task.dependents)
            name = next(iter(data.who_has)).name
            os.kill(cluster.workers[name].pid, getattr(signal, "SIGKILL", signal.SIGTERM))
            killed.append(len(stored(tmp_path)))

        killer = threading.Thread(target=kill_the_holder_of_the_data, daemon=True)
        killer.start()
        address = cluster.scheduler_address
        result = evaluate(file, "--out", tmp_path, *OPTIONS.split(), "--scheduler", address)
        assert result.exit_code == 0, result.output
        killer.join()
    assert killed[0] < N_TASKS
    assert contents(tmp_path) == contents(finished)


def test_malformed_scheduler_address(file, tmp_path):
    pytest.importorskip("distributed")
    result = evaluate(file, "--out", tmp_path, *OPTIONS.split(), "--scheduler", "127.0.0.1")
    assert result.exit_code == 1
    assert "missing port number" in result.output


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--seed 1", "seed 0, not 1"),
        ("--rule paper", "rule consistent, not paper"),
        ("--methods BR", "methods PR-H,BR,CLR, not BR"),
        ("--labels -2", "other features or labels in =toy"),
        ("--noise 1.5", "noise is a probability"),
        ("--noise nan", "noise is a probability"),
        ("--noise 0;0.1", "not a valid float"),
        ("--methods PR", "'PR' is not one of"),
        ("--methods CC --learner joint-forest", "cannot use the joint forest"),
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
    result = evaluate(file, "--out", finished, *OPTIONS.split(), *options.split())
    assert result.exit_code != 0
    assert message in result.output
    assert result.output.count("\n") == 1
    assert contents(finished) == before


def test_a_folder_of_other_files_is_refused(file, tmp_path):
    (tmp_path / "summary.csv").write_text("mine")
    assert "not an experiment folder" in evaluate(file, "--out", tmp_path, *OPTIONS.split()).output
    assert contents(tmp_path) == {Path("summary.csv"): b"mine"}


def test_the_same_experiment_spelled_otherwise_resumes(file, finished):
    other = "--methods clr,BR,pr-h --noise 0.20,0,0 --labels 1 --labels-for =toy x,y,z"
    assert evaluate(file, "--out", finished, *OPTIONS.split(), *other.split()).exit_code == 0
    folder = Folder.open(finished)
    as_sparse = {"=toy": replace(DATA, X=sparse.csr_array(X))}
    assert Folder.start(finished, folder.settings, as_sparse) == folder


def test_unproven_orders_are_counted(tmp_path, monkeypatch):
    def give_up(*arguments):
        found = run_task(*arguments)
        found["PR-H.proven"][:3] = False
        return found

    monkeypatch.setattr(run, "run_task", give_up)
    with pytest.warns(TimeLimitWarning, match="6 orders were not proven"):
        run.evaluate({"toy": DATA}, tmp_path, Settings(("PR-H",), (0,), 2, 1, "lightgbm"), n_jobs=1)
    assert [row["unproven"] for row in read_rows(tmp_path / "scores.csv")] == ["3", "3"]


@pytest.fixture
def old(tmp_path):
    return shutil.copytree(VERSION_1, tmp_path / "old")


def resume(old):
    options = "--labels -3 --methods PR-H,BR --noise 0.1 --folds 2 --repeats 1"
    return evaluate(old / "tiny.csv", "--out", old, *options.split())


def test_version_1_is_read_and_keeps_its_folds(old):
    (old / "summary.csv").unlink()
    assert resume(old).exit_code == 0
    assert read_rows(old / "summary.csv") == read_rows(VERSION_1 / "summary.csv")
    folder = Folder.open(old)
    for task in folder.settings.tasks(["tiny"]):
        assert np.array_equal(folder.read(task, "rows")[0], folder.settings.split(16, task)[1])


@pytest.mark.filterwarnings("default")
def test_other_versions_are_recorded(old, monkeypatch):
    monkeypatch.setattr(run, "installed_versions", lambda: {"fastorder": "9"})
    (old / "predictions/data0-noise0.1-repeat0-fold0-labels.npz").unlink()
    assert "started with other versions" in resume(old).output
    assert [versions["fastorder"] for versions in Folder.open(old).versions] == ["0.1.0", "9"]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format_version": 2}, "format version 2"),
        ({"format": "other"}, "its format is not"),
        ({"settings": {}}, "it lacks 'methods'"),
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
def test_a_setting_of_the_wrong_type_is_named(old, name):
    file = old / "experiment.json"
    manifest = json.loads(file.read_text())
    for value in ({"a": 1}, [[1]], 1 if name == "paper" else True):
        manifest["settings"][name] = value
        file.write_text(json.dumps(manifest))
        with pytest.raises(ValueError, match=f"{name} cannot be"):
            Folder.open(old)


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
