import os
import signal
import subprocess
import sys
import threading
from contextlib import suppress
from itertools import filterfalse

import psutil
import pytest
from experimenting import (
    N_TASKS,
    OPTIONS,
    X,
    Y,
    Zeros,
    command,
    contents,
    quick,
    stored,
    wait_until,
)
from sklearn.neighbors import KNeighborsClassifier

from fastorder.experiments import evaluate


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


def test_workers_end_with_their_parent(tmp_path):
    script = [sys.executable, "-c", ENDLESS, tmp_path]
    with subprocess.Popen(script, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as parent:
        workers = [psutil.Process(int(parent.stdout.readline())) for _ in range(2)]
        parent.kill()
        try:
            wait_until(lambda: all(map(has_ended, workers)), seconds=30)
        finally:
            for worker in filterfalse(has_ended, workers):
                worker.kill()
    assert len(quick((X, Y), tmp_path, folds=2)) == 2  # so the kill has freed the folder


def test_ctrl_c_that_a_method_swallows_still_stops_the_run(tmp_path):
    class Swallower(Zeros):
        def fit(self, X, Y):
            with suppress(KeyboardInterrupt):
                signal.raise_signal(signal.SIGINT)
            return super().fit(X, Y)

    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            quick((X, Y), tmp_path, methods=[], estimators={"a": Swallower()})
        assert signal.getsignal(signal.SIGINT) is signal.default_int_handler
    finally:
        signal.signal(signal.SIGINT, before)
    assert not stored(tmp_path)


def test_the_bar_counts_the_tasks(capsys):
    quick((X, Y), folds=2, verbose=True)
    assert "2/2" in capsys.readouterr().err


def test_cluster_that_loses_a_worker(file, finished, tmp_path):
    distributed = pytest.importorskip("distributed")
    killed = []
    # With one worker, no copy of the data survives the kill. Dask then starts another.
    with distributed.LocalCluster(
        n_workers=1, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
    ) as cluster:

        def kill_the_worker():
            wait_until(lambda: stored(tmp_path))
            os.kill(cluster.workers[0].pid, getattr(signal, "SIGKILL", signal.SIGTERM))
            killed.append(len(stored(tmp_path)))

        killer = threading.Thread(target=kill_the_worker, daemon=True)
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
