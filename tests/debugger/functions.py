"""What functions.asc computes, and where its lines are."""

from pathlib import Path

import numpy as np

PROGRAM = Path(__file__).with_suffix(".asc")
COUNT, LANES = 168, 64
LINE = {
    text.rpartition("// ")[2]: number
    for number, text in enumerate(PROGRAM.read_text("utf-8").splitlines(), 1)
    if "  // " in text
}
"""By the comment that ends it."""


def squares(core):
    return (np.arange(COUNT, dtype=np.float32) * (core + 0.5)) ** 2


def sums(core):
    return np.pad(squares(core) + 1, (0, 3 * LANES - COUNT)).reshape(3, LANES).sum(0)
