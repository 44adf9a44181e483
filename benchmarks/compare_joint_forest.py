"""Time the joint forest's `predict` beside another installation of fastorder.

    python benchmarks/compare_joint_forest.py OTHER/.venv/bin/python

Each side fits in its own process, on one thread, through the public API. The two then take turns,
and each counts with its best CPU time of three.
"""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
from sklearn.model_selection import train_test_split

from fastorder import OrderClassifier, datasets
from fastorder.metrics import f_score

SHARED = Path(os.environ.get("FASTORDER_SHARED", Path(__file__).parents[2] / "shared"))


def load_split(name):
    if name == "delicious":
        data = datasets.load(SHARED / "data/delicious.arff")
        return train_test_split(data.X, data.Y, test_size=0.3, random_state=0)
    train, test = (np.load(SHARED / f"data/eisen-go-{part}.npz") for part in ("train", "test"))
    return train["X"], test["X"], train["Y"], test["Y"]


def serve(name):
    """Answer each rule on standard input with the milliseconds for a row, and the F1."""
    X, X_test, Y, Y_test = load_split(name)
    model = OrderClassifier("joint-forest", n_jobs=1, random_state=0).fit(X, Y)
    for line in sys.stdin:
        model.set_params(rule=line.strip())
        start = time.process_time()
        predicted = model.predict(X_test, sparse_output=True)
        milliseconds = 1e3 * (time.process_time() - start) / len(Y_test)
        print(json.dumps([milliseconds, f_score(Y_test, predicted)]), flush=True)


def ask(side, rule):
    print(rule, file=side.stdin, flush=True)
    return json.loads(side.stdout.readline())


def compare(other_python, name):
    command = [__file__, "--serve", name]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with (
        subprocess.Popen([sys.executable, *command], **pipes) as this,
        subprocess.Popen([other_python, *command], **pipes) as other,
    ):
        for rule in ("f1", "consistent"):
            ours, theirs = np.min([[ask(this, rule), ask(other, rule)] for _ in range(3)], axis=0)
            cells = ("{:6.3f} ms, F1 {:.4f}".format(*side) for side in (ours, theirs))
            print(f"{name:9} {rule:10}", " | ".join(cells), f"| {theirs[0] / ours[0]:.2f}")


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["--serve", name]:
            serve(name)
        case [python] if not python.startswith("-"):
            print("A row here | in the other installation | times faster")
            for name in ("delicious", "eisen"):
                compare(python, name)
        case _:
            sys.exit(__doc__)
