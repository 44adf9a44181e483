"""Fitting in joblib's worker processes."""

import os
import signal
import subprocess
import sys

import joblib
import pytest
from learning import make_problem, small
from sklearn.dummy import DummyClassifier

X, Y, _ = make_problem(3)


def test_the_users_initializer_runs_in_every_worker(tmp_path):
    class Witness(DummyClassifier):
        def fit(self, X, y):
            (tmp_path / os.environ["GREETING"]).touch()
            return super().fit(X, y)

    def greet(word):
        os.environ["GREETING"] = word

    with joblib.parallel_config("loky", initializer=greet, initargs=("hello",)):
        small(Witness(), n_jobs=2).fit(X, Y)
    assert [path.name for path in tmp_path.iterdir()] == ["hello"]


# An initializer's arguments are pickled as each worker is started, and loaded early in its life.
INTERRUPTED = """
import os, signal, sys, joblib
from sklearn.naive_bayes import GaussianNB
from fastorder.experiments import evaluate

class CtrlC:
    def __reduce__(self):
        os.killpg(0, signal.SIGINT)
        return signal.raise_signal, (signal.SIGINT,)

signal.signal(signal.SIGINT, signal.default_int_handler)
try:
    with joblib.parallel_config("loky", initializer=id, initargs=(CtrlC(),)):
        evaluate(([[0], [1]] * 5, [[0, 1], [1, 0]] * 5), learner=GaussianNB(), n_jobs=2)
except KeyboardInterrupt:
    print("interrupted")
"""


@pytest.mark.skipif(not hasattr(signal, "pthread_sigmask"), reason="needs process groups")
def test_ctrl_c_while_workers_start():
    script = [sys.executable, "-c", INTERRUPTED]
    run = subprocess.run(script, capture_output=True, text=True, start_new_session=True)
    assert run.stdout == "interrupted\n"
    assert "KeyboardInterrupt" not in run.stderr
