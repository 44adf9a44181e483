import io
import os
import re
import signal
import subprocess
import sys
import threading
import time
from contextlib import ExitStack
from itertools import filterfalse

import psutil
import pytest
from experimenting import DATA, N_TASKS, OPTIONS, X, Y, command, contents, stored, wait_until
from sklearn.neighbors import KNeighborsClassifier

from fastorder._utils.progress import listen, progress
from fastorder.experiments import evaluate
from fastorder.experiments._running.folder import Folder, lock
from fastorder.experiments._running.methods import run_task
from fastorder.experiments._running.models import Models
from fastorder.experiments._running.protocol import Settings, default_methods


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
        wait_until(lambda: stored(tmp_path))
        os.killpg(process.pid, getattr(signal, name))
        assert b"Traceback" not in process.communicate()[1]
    assert process.returncode != 0
    assert len(stored(tmp_path)) < N_TASKS
    assert command(*arguments).exit_code == 0
    assert contents(tmp_path) == contents(finished)


ENDLESS = """
import os, sys
from sklearn.neighbors import KNeighborsClassifier
from fastorder.experiments import evaluate

class Endless(KNeighborsClassifier):
    def fit(self, X, Y):
        os.write(1, b"%d\\n" % os.getpid())
        while True:
            pass

data = [[0]] * 4, [[0, 1]] * 4
evaluate(data, sys.argv[1], methods=[], estimators={"a": Endless()}, folds=2, n_jobs=2)
"""


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@pytest.mark.parametrize("ending", ["terminate", "kill"])
def test_workers_end_with_their_parent(tmp_path, ending):
    script = [sys.executable, "-c", ENDLESS, tmp_path]
    with subprocess.Popen(script, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as parent:
        workers = [psutil.Process(int(parent.stdout.readline())) for _ in range(2)]
        getattr(parent, ending)()
        try:
            wait_until(lambda: all(map(has_ended, workers)), seconds=30)
        finally:
            for worker in filterfalse(has_ended, workers):
                worker.kill()
    with lock(tmp_path):
        assert len(Folder.open(tmp_path).missing()) == 40


@pytest.mark.parametrize("where", ["here", "processes", "cluster"])
def test_the_bar_shows_the_steps_of_a_running_task(tmp_path, monkeypatch, where):
    seen = tmp_path / "seen"

    class Screen(io.StringIO):
        def write(self, text):
            if re.search("data, noise 0, estimator0: Waiting.* [12]/7 ", text):
                seen.touch()
            return super().write(text)

    class Waiter(KNeighborsClassifier):
        def fit(self, X, Y):
            with progress("Waiting", 7, "step", verbose=0) as advance:
                advance(1)
                for _ in range(600):
                    if seen.exists():
                        return super().fit(X, Y)
                    advance(0)
                    time.sleep(0.1)
            raise TimeoutError("the step was never shown")

    with ExitStack() as stack:
        options = {"n_jobs": 1 + (where == "processes"), "noise": 0, "folds": 2, "repeats": 1}
        if where == "cluster":
            distributed = pytest.importorskip("distributed")
            local = {"host": "127.0.0.1", "dashboard_address": None, "protocol": "tcp"}
            client = distributed.Client(processes=False, n_workers=1, **local)
            options["scheduler"] = stack.enter_context(client)
        monkeypatch.setattr(sys, "stderr", Screen())
        evaluate((X, Y), methods=[], estimators={"a": Waiter()}, verbose=True, **options)
    assert "2/2" in sys.stderr.getvalue()


@pytest.mark.parametrize("learner", ["forest", "lightgbm", "joint-forest"])
def test_every_family_reports_its_steps(learner):
    models = Models(learner, {"n_estimators": 10})
    recorded = models.as_settings()
    settings = Settings(default_methods(recorded["one_model"]), (0.3,), 2, 1, **recorded)
    steps = []
    for task in (task for task in settings.tasks(["toy"]) if task.fold == 0):
        steps.clear()
        with listen(lambda *step: steps.append(step)):
            run_task(settings, models, DATA, task)
        assert any(title == "Fitting" and done == total > 1 for title, done, total in steps), task


def test_cluster_that_loses_a_worker(file, finished, tmp_path):
    distributed = pytest.importorskip("distributed")
    killed = []
    with distributed.LocalCluster(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
    ) as cluster:

        def kill_the_holder_of_the_data():
            wait_until(lambda: stored(tmp_path))
            tasks = list(cluster.scheduler.tasks.values())
            (data,) = (task for task in tasks if task.dependents)
            name = next(iter(data.who_has)).name
            os.kill(cluster.workers[name].pid, getattr(signal, "SIGKILL", signal.SIGTERM))
            killed.append(len(stored(tmp_path)))

        killer = threading.Thread(target=kill_the_holder_of_the_data, daemon=True)
        killer.start()
        address = cluster.scheduler_address
        result = command(file, "--out", tmp_path, *OPTIONS.split(), "--scheduler", address)
        assert result.exit_code == 0, result.output
        killer.join()
    assert killed[0] < N_TASKS
    assert contents(tmp_path) == contents(finished)


def test_an_estimators_error_is_not_blamed_on_the_cluster():
    distributed = pytest.importorskip("distributed")

    class Broken(KNeighborsClassifier):
        def fit(self, X, Y):
            raise RuntimeError("no such device")

    local = {"host": "127.0.0.1", "dashboard_address": None, "protocol": "tcp"}
    with (
        distributed.LocalCluster(processes=False, n_workers=1, **local) as cluster,
        pytest.raises(RuntimeError, match=r"(?s)no such device.*in the method a.*in the task data"),
    ):
        evaluate((X, Y), methods=[], estimators={"a": Broken()}, repeats=1, scheduler=cluster)


def test_malformed_scheduler_address(file, tmp_path):
    pytest.importorskip("distributed")
    result = command(file, "--out", tmp_path, *OPTIONS.split(), "--scheduler", "127.0.0.1")
    assert result.exit_code == 1
    assert "missing port number" in result.output
