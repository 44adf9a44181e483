"""Ridge regression with a kernel, for labels that are not linear in the features."""

import numpy as np

from ..._utils.aliases import FeatureMatrix, Floats, LabelMatrix
from ..._utils.threads import cut
from ..base import Holdout, Scored
from .direct import solve_dual
from .features import Features
from .model import KERNEL_CELLS, KernelModel, find_similarities, to_points
from .problem import Problem, Rows, Solution
from .unknown import regress_known


def fit_kernel(
    X: FeatureMatrix, features: Features, Y: LabelMatrix, weights: Floats, holdout: Holdout
) -> Scored:
    """The `features` may have been found on more rows than X has."""
    # Each feature has the same spread, and two rows lie at a mean squared distance of 2.
    length = np.sqrt(features.variances @ features.spreads**-2)
    factors = np.zeros(X.shape[1])
    factors[features.columns] = 1 / (features.spreads * length)
    points = to_points(X, features.bounds, factors)
    dense_points = points if isinstance(points, np.ndarray) else points.toarray(order="F")
    columns = np.ascontiguousarray(dense_points.T, np.float64)
    squared_lengths = np.einsum("fp,fp->p", columns, columns)
    n_rows = X.shape[0]
    gram = np.empty((n_rows, n_rows), np.float32)
    for rows in cut(n_rows, KERNEL_CELLS // n_rows):
        gram[rows] = find_similarities(points[rows], columns, squared_lengths)

    def solve(rows: Rows, problem: Problem) -> Solution:
        solution = solve_dual(gram if len(rows) == len(gram) else gram[np.ix_(rows, rows)], problem)
        coefficients = np.zeros((len(gram), problem.targets.shape[1]))
        coefficients[rows] = solution.coefficients
        return solution._replace(coefficients=coefficients)

    solution = regress_known(solve, gram, Y, weights, holdout, None)
    table = np.vstack([solution.coefficients, solution.intercepts])
    model = KernelModel(table, features.bounds, factors, columns)
    return Scored(model, solution.scores)
