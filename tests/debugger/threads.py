"""What threads.asc computes, and where its lines are."""

from pathlib import Path

import numpy as np

PROGRAM = Path(__file__).with_suffix(".asc")
LINE = {
    text.rpartition("// @")[2]: number
    for number, text in enumerate(PROGRAM.read_text("utf-8").splitlines(), 1)
    if "// @" in text
}
"""By the comment that ends it."""
INPUT = 3 * np.arange(8 * 2048) + 1


def mirrored(block):
    return 2 * INPUT[64 * block :][:64][::-1]
