"""A small multi-label task that needs no download."""

import numpy as np
from numpy.typing import NDArray
from sklearn.datasets import load_digits

SEGMENTS = ("top", "upper right", "lower right", "bottom", "lower left", "upper left", "middle")
_LIT = ("012345", "12", "01346", "01236", "1256", "02356", "023456", "012", "0123456", "012356")


def load_segments() -> tuple[NDArray[np.float64], NDArray[np.int64]]:
    """Handwritten digits, labelled with the segments that show them on a seven-segment display.

    The images and their digits are Alpaydin and Kaynak's, as scikit-learn ships them.
    """
    X, digits = load_digits(return_X_y=True)
    lit = [[str(segment) in segments for segment in range(len(SEGMENTS))] for segments in _LIT]
    return X, np.array(lit, np.int64)[digits]
