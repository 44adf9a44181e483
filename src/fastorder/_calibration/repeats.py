"""Repeated training rows, which would let a held-out row's twin tell the model its labels."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from .._utils.threads import cut

# With fewer distinct rows of X, new rows are among them too, and no row is held out by its copies.
_FEWEST_DISTINCT = 16
# 2^64 over the golden ratio, whose bits are well mixed.
_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)
_BLOCK_CELLS = 2**15
_PROBED_COLUMNS = 8


def find_originals(X: Any, Y: Any) -> NDArray[np.intp]:
    """For each row, the first row of which it is a copy, or else itself.

    Rows that are equal by chance are no copies: where features take few values, they are
    independent evidence. So rows with equal X and Y count as copies only if all rows with that X
    have the same labels, or if their labels vary too much among those rows to meet by chance.
    """
    originals = np.arange(X.shape[0])
    if not sparse.issparse(X):
        # A few columns usually tell all rows apart.
        some_keys = hash_rows(X[:, :: -(-X.shape[1] // _PROBED_COLUMNS)])
        if len(np.unique(some_keys)) == len(originals):
            return originals
    keys = hash_rows(X)
    _, group, sizes = np.unique(keys, return_inverse=True, return_counts=True)
    if len(sizes) == len(originals) or len(sizes) < _FEWEST_DISTINCT:
        return originals
    Y = sparse.csr_array(Y)
    both = np.unique(keys * np.uint64(3) + hash_rows(Y), True, True, True)
    first, copies = both[1][both[2]], both[3][both[2]]

    # The chance of a row's labels, if each were drawn at its frequency in the row's group.
    present = sparse.csr_array(Y > 0, dtype=np.float64)
    shares = sparse.csr_array((1 / sizes[group], (group, originals))) @ present
    shares.data = shares.data.clip(max=1 - 1e-9)
    absent, odds = shares.copy(), shares.copy()
    absent.data, odds.data = np.log1p(-shares.data), np.log(shares.data / (1 - shares.data))
    repeated = np.flatnonzero(copies > 1)
    entries = present[repeated].tocoo()
    log_chances = absent.sum(axis=1)[group[repeated]]
    if entries.nnz:
        np.add.at(log_chances, entries.row, odds[group[repeated][entries.row], entries.col])
    size = sizes[group[repeated]]
    is_copy = (copies[repeated] == size) | (size * np.exp(log_chances) < copies[repeated] / 3)
    originals[repeated[is_copy]] = first[repeated[is_copy]]
    return originals


def hash_rows(table: Any) -> NDArray[np.uint64]:
    """64 bits for each row, the same whether it is dense or sparse."""

    def scramble(bits: NDArray[np.uint64], factors: Any = _MULTIPLIER) -> NDArray[np.uint64]:
        bits = (bits ^ bits >> np.uint64(32)) * factors
        return bits ^ bits >> np.uint64(29)

    def mix(values: NDArray[Any], columns: NDArray[Any]) -> NDArray[np.uint64]:
        salts = scramble(scramble(columns.astype(np.uint64) + _MULTIPLIER)) | np.uint64(1)
        # Adding 0 turns -0 into 0, whose bits stay 0.
        return scramble(np.add(values, 0, dtype=np.float64).view(np.uint64), salts)

    if sparse.issparse(table):
        sums = np.concatenate([np.zeros(1, np.uint64), mix(table.data, table.indices)])
        return np.diff(sums.cumsum()[table.indptr])
    blocks, columns = cut(len(table), _BLOCK_CELLS // table.shape[1]), np.arange(table.shape[1])
    return np.concatenate([mix(table[rows], columns).sum(axis=1) for rows in blocks])
