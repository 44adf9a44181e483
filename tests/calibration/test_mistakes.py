"""With its defaults, `audit` finds the kinds of mistakes that people make."""

import numpy as np
import pytest
from sklearn.metrics import average_precision_score

import fastorder

RANDOM = np.random.default_rng(0)
# Labels from common to very rare. The rarest leaves no room for one rate of flips.
LOGITS = RANDOM.normal(size=(3000, 8)) * 12 - np.linspace(4, 34, 8)
TRUTH = LOGITS > 0


def misjudge_borderline_rows(random):
    return LOGITS + random.normal(0, 2, LOGITS.shape) > 0


def drop_tags(random):
    return TRUTH & (random.random(TRUTH.shape) > 0.2)


def swap_common_tags(random):
    given = TRUTH.copy()
    is_swapped = (TRUTH[:, 0] != TRUTH[:, 1]) & (random.random(len(TRUTH)) < 0.1)
    given[is_swapped, :2] = ~TRUTH[is_swapped, :2]
    return given


@pytest.mark.parametrize(
    ("spoil", "least_precision"),
    [(misjudge_borderline_rows, 0.6), (drop_tags, 0.9), (swap_common_tags, 0.9)],
)
def test_mistakes_come_first_and_their_chances_add_up(spoil, least_precision):
    given = spoil(np.random.default_rng(1))
    is_wrong = given != TRUTH
    chances = fastorder.audit(LOGITS, given, "precomputed", random_state=0)
    assert ((chances >= 0) & (chances <= 1)).all()
    assert average_precision_score(is_wrong.ravel(), chances.ravel()) > least_precision
    assert 1 / 3 < chances.sum() / is_wrong.sum() < 3


def test_a_stated_kind_of_noise_allows_no_other():
    given = swap_common_tags(np.random.default_rng(1))
    chances = fastorder.audit(LOGITS, given, "precomputed", (0, "auto"), random_state=0)
    assert not chances[given].any()
    assert chances[~given].any()
