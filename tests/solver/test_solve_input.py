"""What `solve` and `solve_scores` accept and refuse."""

import subprocess
import sys
import tracemalloc

import numpy as np
import pytest
from oracle import VARIANT_NAMES, VARIANTS, random_proba

import fastorder
from fastorder._scaling.generator import generate_proba

PROBA = random_proba(0, 6, 6, votes=8)
each_method = pytest.mark.parametrize("method", ["auto", "milp"])


def unaligned(array):
    return np.frombuffer(b"\0" + array.tobytes(), array.dtype, offset=1).reshape(array.shape)


@pytest.mark.parametrize(
    "convert",
    [
        np.ndarray.tolist,
        np.asfortranarray,
        unaligned,
        lambda proba: proba.astype(np.float32),
        lambda proba: proba.astype(np.float16),
        lambda proba: proba.astype(">f8"),
        lambda proba: proba[::-1, ::-1, ::-1].copy()[::-1, ::-1, ::-1],
        lambda proba: np.repeat(proba, 2, axis=0)[::2],
    ],
)
def test_layouts_and_types_give_one_result(convert):
    assert np.array_equal(fastorder.solve(convert(PROBA)).states, fastorder.solve(PROBA).states)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_read_only_memory_map_is_read_in_place(tmp_path, dtype):
    proba = generate_proba(40, 40).astype(dtype)
    np.save(tmp_path / "proba.npy", proba)
    mapped = np.load(tmp_path / "proba.npy", mmap_mode="r")
    expected = fastorder.solve(proba, order="partial")
    tracemalloc.start()
    orders = fastorder.solve(mapped, order="partial")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert np.array_equal(orders.states, expected.states)
    assert peak < proba.nbytes / 4


def test_one_instance_is_a_batch_of_one():
    assert np.array_equal(fastorder.solve(PROBA[2]).states, fastorder.solve(PROBA).states[[2]])


def test_partial_orders_take_three_states_or_four():
    three = np.dstack([PROBA[..., :2], PROBA[..., 2:].sum(axis=2)])
    from_three, from_four = (fastorder.solve(proba, order="partial") for proba in (three, PROBA))
    assert np.array_equal(from_three.states, from_four.states)


@each_method
@pytest.mark.parametrize("name", VARIANT_NAMES)
def test_no_instances_and_one_label(method, name):
    options = {"method": method, **vars(VARIANTS[name])}
    empty = fastorder.solve(np.empty((0, 6, 4)), **options)
    assert (empty.states.shape, empty.to_labels().shape) == ((0, 6), (0, 4))
    single = fastorder.solve(np.empty((2, 0, 4)), **options)
    assert (single.objective.tolist(), single.optimal.tolist()) == ([0, 0], [True, True])
    assert single.to_partial_labels().tolist() == [[-1], [-1]]


@each_method
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("options", [{}, {"order": "partial"}, {"reward": np.eye(4)}])
@pytest.mark.parametrize("pair", [0, 7, 14])
@pytest.mark.parametrize(
    ("row", "message"),
    [
        ([np.nan, 0, 0, 1], r"proba\[4, PAIR, 0\] is not finite"),
        ([0, 0, 1, np.inf], r"proba\[4, PAIR, 3\] is not finite"),
        ([0, -np.inf, np.inf, 1], r"proba\[4, PAIR, 1\] is not finite"),
        ([0, 0, 1.25, -0.25], r"proba\[4, PAIR, 3\] is negative"),
        ([0, 0, 0, 0], r"proba\[4, PAIR\] is not a distribution: it sums to 0 "),
        ([0.5, 0.5, 0.25, 0], r"proba\[4, PAIR\] is not a distribution: it sums to 1.25"),
    ],
)
def test_a_bad_number_is_named(method, dtype, options, pair, row, message):
    proba = PROBA.astype(dtype)
    proba[4:, pair] = row
    with pytest.raises(ValueError, match=message.replace("PAIR", str(pair))):
        fastorder.solve(proba, method=method, **options)


def test_rounded_probabilities_pass():
    assert fastorder.solve(random_proba(1, 50, 5).round(2)).optimal.all()


@pytest.mark.parametrize(
    ("proba", "options", "message"),
    [
        (PROBA[:, :14], {}, r"14 pairs is not K\(K-1\)/2"),
        (PROBA[0, 0], {}, r"got \(4,\)"),
        (PROBA[..., :2], {}, "3 or 4 states"),
        (PROBA[..., :3], {}, "preorders need 4"),
        (PROBA.astype(complex), {}, "real numbers"),
        (None, {}, "real numbers"),
        ([[1, 0, 0, 0], [1]], {}, "not an array of numbers"),
        (np.ma.masked_less(PROBA, 0.1), {}, "masked"),
        (np.broadcast_to(np.int8(0), (10**6, 2049 * 1024, 4)), {}, "2049 labels is past the limit"),
        (np.broadcast_to(0.25, (10**6, 201 * 100, 4)), {"method": "milp"}, "limit of 200"),
        (PROBA, {"order": "total"}, "order must be one of 'preorder', 'partial'; got 'total'"),
        (PROBA, {"target": ["hamming"]}, "target must be one of"),
        (PROBA, {"height": 3}, "height must be one of None, 2"),
        (PROBA, {"method": "fast"}, "method must be one of"),
        (PROBA, {"time_limit": 0}, "time_limit must be positive"),
        (PROBA, {"time_limit": np.nan}, "time_limit must be positive"),
        (PROBA, {"time_limit": "1"}, "time_limit must be positive"),
        (PROBA, {"total_time_limit": 0}, "total_time_limit must be positive"),
        (PROBA - 0.5, {}, "solve_scores takes logits"),
        (PROBA * 3, {}, "solve_scores takes logits"),
        (PROBA, {"n_jobs": 0}, "n_jobs must be a nonzero integer"),
        (PROBA, {"reward": np.eye(3)}, r"reward must have shape \(4, 4\) or \(15, 4, 4\)"),
        (PROBA, {"reward": np.diag([1, np.nan, 1, 1])}, r"reward\[1, 1\] is nan"),
        (PROBA, {"reward": np.eye(4), "target": "subset"}, "reward needs target"),
    ],
)
def test_a_bad_argument_is_named(proba, options, message):
    with pytest.raises(ValueError, match=message):
        fastorder.solve(proba, **options)


@pytest.mark.parametrize("score", [np.inf, np.nan])
def test_a_score_that_is_not_finite_is_named(score):
    scores = -PROBA
    scores[1, 5, 2] = score
    with pytest.raises(ValueError, match=r"scores\[1, 5, 2\] is not finite.*labels 1 and 2"):
        fastorder.solve_scores(scores)


@each_method
def test_progress_reaches_the_end(capsys, method):
    fastorder.solve(PROBA, method=method, progress=True)
    assert "6/6" in capsys.readouterr().err


def test_the_solver_loads_no_learner():
    script = (
        "import sys, fastorder; fastorder.solve([[0.25] * 4] * 3);"
        "fastorder.solve([[0.25] * 4] * 3, method='milp');"
        "sys.exit(any(name in sys.modules for name in ('sklearn', 'lightgbm')))"
    )
    subprocess.run([sys.executable, "-c", script], check=True)


@pytest.mark.parametrize("shape", [(2, 5, 5, 4), (5, 5, 2, 4), (5, 5, 4)])
def test_the_error_on_a_square_table_shows_a_conversion_that_works(shape):
    names = {"np": np, "proba": np.full(shape, 0.25)}
    with pytest.raises(ValueError, match="To list the pairs") as caught:
        fastorder.solve(names["proba"])
    indices, conversion = str(caught.value).partition("K by K table: ")[2].split("; ")
    exec(f"{indices}; listed = {conversion}", names)
    assert fastorder.solve(names["listed"]).states.shape == (len(shape) - 2, 10)


@pytest.mark.parametrize("method", ["auto", "milp"])
@pytest.mark.parametrize("height", [None, 2])
@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("n", [1, 3])
def test_a_sum_that_overflows_is_an_error(method, height, sign, n):
    scores = PROBA[:n].astype(float)
    scores[-1] = sign * (1 + scores[-1]) * 5e307
    with pytest.raises(ValueError, match=f"objective of instance {n - 1} overflows"):
        fastorder.solve_scores(scores, height=height, method=method)
