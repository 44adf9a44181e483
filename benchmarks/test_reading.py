"""Time and memory of `datasets.load` on files of 50 MB, beside pandas and scikit-learn."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

# Each reader runs in a fresh process with the same imports. Time is CPU time, unless it is called
# wall time. Memory is the peak resident size, of the whole process and above the level before the
# call.
PROGRAM = """
import sys, time, pandas, pyarrow.dataset, pyarrow.parquet, sklearn.datasets
from fastorder import datasets

def status(name):
    return int(open("/proc/self/status").read().split(name + ":")[1].split()[0]) / 1024

path, before, start = sys.argv[1], status("VmRSS"), time.process_time()
wall = time.perf_counter()
result = {call}
wall = time.perf_counter() - wall
print(time.process_time() - start, status("VmHWM"), status("VmHWM") - before, wall)
"""
N_BYTES, N_LABELS = 5 * 10**7, 10

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="reads memory from /proc")


def draw(rng, cells):
    if cells == "binary":
        return rng.integers(0, 2, (500, 1000))
    return rng.normal(size=(2000, 100)).round(6)


def write(path, cells):
    """Write a few thousand rows over and over. Return the number of lines above them."""
    rng = np.random.default_rng(0)
    X = draw(rng, cells)
    Y = rng.random((len(X), N_LABELS)) < 0.3
    names = [f"x{i}" for i in range(X.shape[1])] + [f"y{i}" for i in range(N_LABELS)]
    rows = zip(X.tolist(), Y.astype(int).tolist(), strict=True)
    if path.suffix == ".svm":
        header = []
        lines = [
            ",".join(map(str, np.flatnonzero(y)))
            + "".join(f" {i}:{value}" for i, value in enumerate(x) if value)
            for x, y in rows
        ]
    else:
        kinds = ["numeric"] * X.shape[1] + ["{0,1}"] * N_LABELS
        attributes = map("@attribute {} {}".format, names, kinds)
        header = (
            [",".join(names)] if path.suffix == ".csv" else ["@relation r", *attributes, "@data"]
        )
        lines = [",".join(map(str, x + y)) for x, y in rows]
    block = "".join(f"{line}\n" for line in lines)
    path.write_text("".join(f"{line}\n" for line in header) + block * (N_BYTES // len(block)))
    return len(header)


def write_parquet(path, cells):
    """Return the `labels` of the file. Random numbers do not compress."""
    rng = np.random.default_rng(0)
    if cells == "columns":
        frame = pd.DataFrame(rng.normal(size=(N_BYTES // 1000, 100))).add_prefix("x")
        Y = pd.DataFrame(rng.integers(0, 2, (len(frame), N_LABELS))).add_prefix("y")
        frame.join(Y).to_parquet(path)
        return -N_LABELS
    vectors = rng.standard_normal((N_BYTES // (4 * 384), 384), np.float32)
    names = np.array([f"tag{number}" for number in range(100)], object)
    tags = [names[row] for row in rng.random((len(vectors), len(names))) < 0.03]
    pd.DataFrame({"vector": list(vectors), "tags": tags}).to_parquet(path)
    return "tags"


def measure(call, path):
    command = [sys.executable, "-c", PROGRAM.format(call=call), path]
    return np.array(subprocess.check_output(command).split(), float)


def compare(benchmark, report, path, cells, calls, rounds):
    runs = []
    benchmark.pedantic(
        lambda: runs.append([measure(call, path) for call in calls]),
        rounds=rounds,
    )
    ours, theirs = np.min(runs, axis=0)
    report(
        f"{path.suffix[1:]}, {cells}",
        megabytes_per_second=path.stat().st_size / 1e6 / ours[0],
        time_ratio=ours[0] / theirs[0],
        wall_time_ratio=ours[3] / theirs[3],
        peak_mib=ours[1],
        peak_ratio=ours[1] / theirs[1],
        added_mib=ours[2],
        added_ratio=ours[2] / theirs[2],
    )
    path.unlink()


@pytest.mark.long
@pytest.mark.parametrize("cells", ["6 decimals", "binary"])
@pytest.mark.parametrize("suffix", [".csv", ".arff", ".svm"])
def test_reading(benchmark, report, tmp_path, suffix, cells):
    path = tmp_path / f"data{suffix}"
    n_header_lines = write(path, cells)
    if suffix == ".svm":
        calls = "datasets.load(path)", "sklearn.datasets.load_svmlight_file(path, multilabel=True)"
    else:
        other = f"pandas.read_csv(path, skiprows={n_header_lines}, header=None)"
        calls = f"datasets.load(path, -{N_LABELS})", other
    compare(benchmark, report, path, cells, calls, rounds=1 if suffix == ".svm" else 2)


@pytest.mark.long
@pytest.mark.parametrize("cells", ["columns", "vectors and tags"])
def test_reading_parquet(benchmark, report, tmp_path, cells):
    labels = write_parquet(path := tmp_path / "data.parquet", cells)
    calls = f"datasets.load(path, {labels!r})", "pandas.read_parquet(path)"
    compare(benchmark, report, path, cells, calls, rounds=2)
