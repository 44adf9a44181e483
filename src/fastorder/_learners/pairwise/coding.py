"""From the values of a label, or of a pair of labels, to the state that a model learns."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..._labels import UNKNOWN, has_unknown
from ..._orders import STATE_OF_LABELS
from ..._ranks import LAST
from ..._variants import N_STATES

# The state of a row that is not trained on.
LEFT_OUT = -1


@dataclass(frozen=True, eq=False)
class Coding:
    """`states` is indexed by a row's labels, read in binary. Unknown labels leave the row out.

    If all rows are left out, the state `default` is certain.
    """

    states: NDArray[Any]
    n_states: int
    default: int = 0

    def encode(self, Y: Any, labels: Sequence[int]) -> NDArray[np.int8]:
        codes, unknown = np.zeros(Y.shape[0], np.uint8), []
        for bit, label in enumerate(reversed(labels)):
            entries = slice(Y.indptr[label], Y.indptr[label + 1])
            rows, values = Y.indices[entries], Y.data[entries]
            codes[rows] += (values & 1) << bit
            unknown.append(rows[values == UNKNOWN])
        states = self.states.astype(np.int8).take(codes)
        states[np.concatenate(unknown)] = LEFT_OUT
        return states

    def leaves_rows_out(self, Y: Any) -> bool:
        return LEFT_OUT in self.states or has_unknown(Y)


class RankCoding(Coding):
    """For rankings' levels: `states` are those of a pair's first label ahead, tied and behind."""

    def encode(self, Y: Any, labels: Sequence[int]) -> NDArray[np.int8]:
        first, second = (Y[:, label] for label in labels)
        states = self.states[np.sign(first - second) + 1]
        better = np.minimum(first, second)
        return np.where((better > 0) & (better != LAST), states, LEFT_OUT).astype(np.int8)

    def leaves_rows_out(self, Y: Any) -> bool:
        return not Y.all() or bool(((Y == LAST).sum(axis=1) > 1).any())


LABEL_CODING = Coding(np.arange(2), 2)
PAIR_CODINGS = {order: Coding(STATE_OF_LABELS[order], N_STATES[order], 2) for order in N_STATES}
PREFERENCE_CODING = Coding(np.array([LEFT_OUT, 1, 0, LEFT_OUT]), 3, 2)
RANK_CODING = RankCoding(np.array([0, 3, 1]), 4, 2)
