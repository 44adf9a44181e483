"""Instances whose rows of arcs span several words, against optima from `oracle.optimum_by_rows`.

Running this file makes the instances and their optima again.
"""

from pathlib import Path

import numpy as np
import pytest
from oracle import VARIANT_NAMES, VARIANTS, assert_optimal, optimum_by_rows, scores_of

import fastorder
from fastorder._solver.budget import Limits
from fastorder._solver.instances import Instances
from fastorder._solver.staged import run_stages

STORED = Path(__file__).parent / "large-instances.npz"
SIZES = (65, 90, 130)
VOTES = 20


def make_votes(n_labels):
    """Votes on the pairs of a few likely labels among many, each pair with its own errors."""
    rng = np.random.default_rng(n_labels)
    odds = np.where(rng.permutation(n_labels) < 9, rng.normal(0.3, 0.7, n_labels), -3)
    pairs = odds[np.array(np.triu_indices(n_labels, 1))]
    p, q = 1 / (1 + np.exp(-pairs - rng.normal(0, 1.1, pairs.shape)))
    proba = np.column_stack([p * (1 - q), (1 - p) * q, (1 - p) * (1 - q), p * q])
    return rng.multinomial(VOTES, proba).astype(np.uint8)


@pytest.mark.parametrize("name", VARIANT_NAMES)
@pytest.mark.parametrize("n_labels", SIZES)
def test_every_stage_finds_the_stored_optimum(name, n_labels):
    variant = VARIANTS[name]
    with np.load(STORED) as stored:
        proba, optimum = stored[f"votes-{n_labels}"][None] / VOTES, stored[f"{name}-{n_labels}"]
    scores = scores_of(proba, variant)
    assert scores.max(axis=2).sum() > optimum + 1  # the best states are far from an order
    assert_optimal(fastorder.solve(proba, **vars(variant)), scores, variant.height, optimum)
    for stage in ["height-2"] if variant.height else ["simplex", "ascent", "cuts", "highs"]:
        results = run_stages(Instances.from_proba(proba, variant), Limits(), stages=[stage])
        assert_optimal(results.to_orders(), scores, variant.height, optimum)


if __name__ == "__main__":
    arrays = {f"votes-{n_labels}": make_votes(n_labels) for n_labels in SIZES}
    for n_labels in SIZES:
        for name, variant in VARIANTS.items():
            scores = scores_of(arrays[f"votes-{n_labels}"][None] / VOTES, variant)[0]
            arrays[f"{name}-{n_labels}"] = optimum_by_rows(scores, variant.height)
    np.savez_compressed(STORED, **arrays)
