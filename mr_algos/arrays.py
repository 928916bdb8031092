"""The arrays that the package passes around."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Singles = NDArray[np.float32]
Ints = NDArray[np.int64]
Hashes = NDArray[np.uint64]
Mask = NDArray[np.bool_]
Array = NDArray[Any]


def aligned_zeros(shape: tuple[int, ...], dtype: type = np.float64) -> Array:
    """Zeros that start on a cache line, so that no vector load straddles two."""
    size = math.prod(shape)
    room: Array = np.zeros(size + 16, dtype)
    return room[-room.ctypes.data % 64 // room.itemsize :][:size].reshape(shape)
