"""The NumPy dtypes of the structs in `split.pxd`."""

import numpy as np


cdef object dtype_of(Split* split):
    cdef Split[:] view = <Split[:1]> split
    return np.dtype(np.asarray(view).dtype.descr)


cdef Split32 narrow
cdef Split64 wide

SPLIT32 = dtype_of(&narrow)
SPLIT64 = dtype_of(&wide)
