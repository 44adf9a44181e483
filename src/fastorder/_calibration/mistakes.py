"""The chance that a given label is wrong.

People's mistakes are of several kinds, which act here one after the other:

1. They guess: by how frequent a label is, or, for a borderline row, by how likely it is there.
2. They swap one of a row's tags for another, drawn by frequency.
3. Cells are flipped or dropped at random, which is the noise that the calibration estimates.

Guesses and swaps leave labels that look like true ones, so the calibration takes them for true,
and its likelihood cannot tell how common they are. Their rates are a prior's. Bayes' rule undoes
the steps from the last to the first.
"""

import numpy as np

from .._utils.threads import cut
from .chances import Array, Calibration
from .held_out import BLOCK_CELLS, HeldOut
from .likelihood import fit_calibration
from .noise import list_given

# The share of the cells that are guessed by frequency, and that of the rows with a swap.
_GUESS_RATE, _SWAP_RATE = 0.01, 0.03
# The share of the cells that are guessed by their probability is this factor times the cube of the
# variance that the scores explain, up to a limit. On generated labellers, the chances then add up
# to about the number of mistakes.
_BORDERLINE_FACTOR, _MOST_BORDERLINE = 3, 0.9
_TINY = 1e-12


def find_noisy_cells(held_out: HeldOut) -> Array:
    """The chances if the only mistakes are the noise. A rate that was given as 0 allows none."""
    chances = abs(held_out.marginals(with_labels=True) - (held_out.observed == 1))
    for value, rate in zip((1, 0), list_given(held_out.noise), strict=True):
        if rate == 0:
            chances[held_out.observed == value] = 0
    return chances


def find_mistakes(held_out: HeldOut) -> Array:
    """The chances under all kinds of mistakes, from a calibration with one estimated rate.

    The labels seldom settle whether 1s are lost more often than 0s, so both cases count alike.
    """
    if not held_out.observed.size:
        return np.zeros(held_out.observed.shape)
    one_rate = held_out.calibration
    two_rates = fit_calibration(
        held_out.uncalibrated,
        held_out.observed,
        held_out.weights,
        ("auto", "auto"),
        held_out.random,
        one_rate.margin,
        held_out.allow_empty,
    )
    frequencies, explained = _summarise(held_out)
    # A weak model is unsure of most rows from ignorance, and not because they are borderline.
    borderline_rate = min(_BORDERLINE_FACTOR * explained**3, _MOST_BORDERLINE)
    chances = np.zeros(held_out.observed.shape)
    for rows in cut(len(chances), BLOCK_CELLS // len(frequencies)):
        marginals, observed = held_out.uncalibrated[:, rows], held_out.observed[rows]
        for calibration in (one_rate, two_rates):
            truth = _infer_truth(calibration, marginals, observed, frequencies, borderline_rate)
            chances[rows] += abs(truth - (observed == 1)) / 2
    return chances


def _summarise(held_out: HeldOut) -> tuple[Array, float]:
    """The labels' frequencies, and the share of their variance that the scores explain."""
    marginals = held_out.marginals()
    weights = held_out.weights + _TINY
    weights /= weights.sum()
    frequencies = (weights @ marginals).clip(_TINY, 1 - _TINY)
    variances = np.einsum("n,nk,nk->k", weights, marginals, marginals) - frequencies**2
    return frequencies, min(variances.sum() / (frequencies @ (1 - frequencies)), 1)


def _infer_truth(
    calibration: Calibration,
    marginals: Array,
    observed: Array,
    frequencies: Array,
    borderline_rate: float,
) -> Array:
    """Each cell's chance of being a true 1, given the labels of its row."""
    present = calibration.infer(marginals, observed).marginals
    present = _undo_swaps(present, calibration.score(marginals)[0], frequencies)
    prior = calibration.predict(marginals).marginals
    spurious = _GUESS_RATE * frequencies + borderline_rate * prior
    missing = _GUESS_RATE * (1 - frequencies) + borderline_rate * (1 - prior)
    kept, lost = prior * (1 - missing), prior * missing
    if_present = kept / (kept + (1 - prior) * spurious)
    if_absent = lost / (lost + (1 - prior) * (1 - spurious))
    return present * if_present + (1 - present) * if_absent


def _undo_swaps(present: Array, odds: Array, frequencies: Array) -> Array:
    """The chances of a row's tags before a swap, from those after it.

    If tag k took the place of tag j, the row was likelier before by `odds[j] / odds[k]`. So the
    weight of that swap is a product of one factor for k and one for j.
    """
    came = present * (frequencies / frequencies.sum()) / odds
    went = (1 - present) * odds
    # A label that may be present or absent cannot have taken its own place.
    came_weights = came * (went.sum(axis=1, keepdims=True) - went)
    went_weights = went * (came.sum(axis=1, keepdims=True) - came)
    n_tags = np.maximum(present.sum(axis=1, keepdims=True), 1)
    no_swap = n_tags * (1 - _SWAP_RATE) / _SWAP_RATE
    totals = no_swap + came_weights.sum(axis=1, keepdims=True)
    return (present + (went_weights - came_weights) / totals).clip(0, 1)
