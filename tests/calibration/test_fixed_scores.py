"""Calibrating another model's scores: masked ones, and those of labels that `fit` never sees."""

import numpy as np
import pytest
from learning import assert_kept, assert_sound, small
from scipy.special import expit

RANDOM = np.random.default_rng(0)
LOGITS = RANDOM.normal(-3, 5, (900, 6))
Y = (RANDOM.random(LOGITS.shape) < expit(LOGITS)).astype(int)
MASKS = {
    "float32": lambda logits: np.finfo(np.float32).min,
    "float64": lambda logits: np.finfo(np.float64).min,
    "-10000": lambda logits: -1e4,
    "added": lambda logits: logits - 1e9,
}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("rate", [0, 0.15])
@pytest.mark.parametrize("below", [-9, -2])
@pytest.mark.parametrize("mask", MASKS)
def test_masked_scores_leave_the_others_their_meaning(mask, below, rate):
    is_masked = below > LOGITS
    scores = np.where(is_masked, MASKS[mask](LOGITS), LOGITS)
    given = Y ^ (np.random.default_rng(1).random(Y.shape) < rate)
    model = small("precomputed", noise=rate).fit(scores[:600], given[:600])
    errors = abs(model.predict_marginals(scores[600:]) - expit(LOGITS[600:]))
    assert errors[~is_masked[600:]].mean() < (0.08 if rate else 0.05)
    assert errors[is_masked[600:]].mean() < 0.03


@pytest.mark.parametrize("mask", MASKS)
@pytest.mark.parametrize("start", [0, 10, 20])
def test_ten_rows_with_masked_scores_still_tell_low_from_high(mask, start):
    scores = np.where(LOGITS < -1, MASKS[mask](LOGITS), LOGITS)
    rows = slice(start, start + 10)
    model = small("precomputed").fit(scores[rows], Y[rows])
    low, high = model.predict_marginals(np.array([[-1.0] * 6, [6.0] * 6]))
    assert (high - low > 0.01).all()


@pytest.mark.parametrize(
    ("learner", "rate"), [("precomputed", 0), ("precomputed", 0.1), ("linear", 0), ("auto", 0)]
)
@pytest.mark.parametrize("seed", [1, 2, 3])
def test_a_new_score_between_two_tight_clusters_goes_with_the_nearer(learner, rate, seed):
    random = np.random.default_rng(seed)
    truth = np.eye(3, dtype=int)[random.integers(3, size=300)]
    given = truth ^ (random.random(truth.shape) < rate)
    scores = truth + random.normal(0, 0.003, truth.shape)
    model = small(learner, noise=rate, rule="f1").fit(scores, given)
    assert (model.predict(0.8 * np.eye(3) + 0.1) == np.eye(3)).all()


@pytest.mark.parametrize("value", [0, 1, np.nan])
def test_a_label_that_never_varies_gets_the_shared_calibration(value, tmp_path):
    scores, labels = LOGITS[:300].copy(), Y[:300].astype(float)
    labels[:, 0] = value
    if not np.isnan(value):
        scores[:, 0] = (2 * value - 1) * (6 + abs(scores[:, 0]))
    model = small("precomputed").fit(scores, labels)
    new = LOGITS[300:302].copy()
    new[:, 0] = 15, -15
    assert model.predict_marginals(new)[:, 0] == pytest.approx([1, 0], abs=0.15)
    assert model.set_params(rule="f1").predict(new)[:, 0].tolist() == [1, 0]
    assert_kept(model, LOGITS[300:320], tmp_path / "model")
    assert_sound(model, LOGITS[300:320])


def test_high_scores_of_a_label_that_no_row_has_are_not_believed():
    labels = Y[:600].copy()
    labels[:, 0] = 0
    scores = LOGITS.copy()
    scores[:, 0] = RANDOM.normal(3, 1, len(scores))
    model = small("precomputed").fit(scores[:600], labels)
    assert model.predict_marginals(scores[600:])[:, 0].max() < 0.1
