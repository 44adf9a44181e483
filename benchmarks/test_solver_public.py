"""Public instances of up to 1,800 labels, on one thread with `time_limit=1`.

docs/benchmarks.md says how to get them. Each order and bound is checked against the best known.
"""

import time

import numpy as np
import pytest
from hard_families import agreeing_votes
from oracle import is_feasible, objective_of

import fastorder

pytestmark = pytest.mark.filterwarnings("ignore::fastorder.TimeLimitWarning")

OPTIONS = {"time_limit": 1, "n_jobs": 1}
FAMILIES = "twitter", "cplib", "lolib", "pace", "xlolib", "cplib-random"


def solve_family(path):
    """Whether each instance is proven, and how many percent it is short of the best known."""
    proven, short = [], []
    with np.load(path) as stored:
        for name in stored:
            if name.startswith("best:"):
                continue
            scores, best = stored[name][None].astype(float), stored[f"best:{name}"]
            orders = fastorder.solve_scores(scores, **OPTIONS)
            assert is_feasible(orders.states, scores.shape[2], None).all()
            assert objective_of(scores, orders.states) == orders.objective
            assert orders.bound[0] >= best - 1e-6
            assert orders.objective[0] >= best or not orders.optimal[0]
            proven.append(orders.optimal[0])
            short.append(100 * (best - orders.objective[0]) / max(abs(best), 1))
    return np.array(proven), np.array(short)


@pytest.mark.long
@pytest.mark.benchmark(group="published instances")
@pytest.mark.parametrize("family", FAMILIES)
def test_family(benchmark, report, added_files, family):
    proven, short = benchmark.pedantic(solve_family, added_files(f"instances/{family}.npz"))
    report(
        family,
        of=len(proven),
        proven=int(proven.sum()),
        best_known_found=int((short <= 0).sum()),
        mean_short_percent=short.mean(),
        most_short_percent=short.max(),
    )


def mean_tau_x(ranking, ranks, weights):
    """With each voter, over all pairs; a pair that the voter did not rank counts as 0."""
    total = 0
    for voter, weight in zip(ranks, weights, strict=True):
        is_ranked = ~np.isnan(voter)
        theirs, ours = voter[is_ranked], ranking[is_ranked]
        agrees = (theirs[:, None] <= theirs) == (ours[:, None] <= ours)
        total += weight * (2 * agrees.sum() - agrees.size - len(ours))
    return total / (weights.sum() * len(ranking) * (len(ranking) - 1))


def rank_by_borda(ranks, weights):
    """By the weight of the comparisons that an item loses, less that of those it wins."""
    losses = np.zeros(ranks.shape[1])
    for voter, weight in zip(ranks, weights, strict=True):
        losses += weight * np.nansum(np.sign(voter[:, None] - voter), axis=1)
    return losses


def rank_by_bioconsert(ranks, weights):
    """It has no time limit, so it runs to its end. Its costs are half of what tau_x loses."""
    corankco = pytest.importorskip("corankco")
    scheme = corankco.ScoringScheme([[0, 1, 0.5, 0, 0, 0], [0.5, 0.5, 0, 0, 0, 0]])

    def merge(lists):
        dataset = corankco.Dataset.from_raw_list(lists)
        return corankco.BioConsert().compute_consensus_rankings(dataset, scheme, True)

    merge([[{0}, {1}], [{1}, {0}]])  # compiles it
    lists = [
        [set(np.flatnonzero(voter == rank).tolist()) for rank in np.unique(voter[~np.isnan(voter)])]
        for voter in np.repeat(ranks, weights.astype(int), axis=0)
    ]
    start = time.perf_counter()
    levels = merge(lists).consensus_rankings[0]
    seconds = time.perf_counter() - start
    ranking = np.full(ranks.shape[1], np.inf)
    for rank, level in enumerate(levels):
        ranking[[item.value for item in level]] = rank
    return ranking, seconds


@pytest.mark.long
@pytest.mark.benchmark(group="incomplete votes on over 1,000 items")
@pytest.mark.parametrize(
    "name", ["web-12", "web-28", "tabletennis-19", "tabletennis-38", "university-4"]
)
def test_incomplete_votes(benchmark, report, added_files, name):
    (path,) = added_files("instances/preflib.npz")
    table = np.load(path)[name].astype(float)
    weights, ranks = table[:, 0], table[:, 1:]
    options = {"unranked": "unknown", **OPTIONS}
    orders = benchmark.pedantic(fastorder.consensus, [ranks, weights], options)
    ours = mean_tau_x(orders.to_ranks()[0], ranks, weights)
    assert ours == pytest.approx(orders.objective[0])
    borda = mean_tau_x(rank_by_borda(ranks, weights), ranks, weights)
    report(name, tau_x=ours, borda=borda, bound=orders.bound[0], seconds=benchmark.stats["mean"])
    ranking, seconds = rank_by_bioconsert(ranks, weights)
    theirs = mean_tau_x(ranking, ranks, weights)
    assert max(theirs, borda) <= orders.bound[0] + 1e-9
    report(f"{name} by BioConsert", their_tau_x=theirs, their_seconds=seconds)


@pytest.mark.benchmark(group="200 agreeing voters, each ranking 30 of 1,000 shuffled items")
def test_agreeing_voters(benchmark, report):
    ranks = agreeing_votes(200, 30, 1000)
    options = {"unranked": "unknown", **OPTIONS}
    orders = benchmark.pedantic(fastorder.consensus, [ranks], options, rounds=3)
    assert orders.optimal.all()
    assert mean_tau_x(orders.to_ranks()[0], ranks, np.ones(200)) == pytest.approx(30 * 29 / 999_000)
    report("agreeing voters", seconds=benchmark.stats["min"])
