"""The two rates at which sound moves through Coterie, always as one channel."""

import numpy as np
from numpy.typing import NDArray

Samples = NDArray[np.float32]

HEARING_RATE = 16_000
PLAYING_RATE = 48_000
BLOCKS_PER_S = 100  # The echo canceller works on exactly 10 ms.


def silence(count: int) -> Samples:
    return np.zeros(count, np.float32)


def level_db(samples: Samples) -> float:
    """Relative to full scale."""
    return float(10 * np.log10(np.dot(samples, samples) / len(samples) + 1e-10))
