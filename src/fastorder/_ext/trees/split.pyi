import numpy as np

SPLIT32: np.dtype[np.void]
SPLIT64: np.dtype[np.void]
