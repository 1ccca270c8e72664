from pathlib import Path

import numpy as np

for folder in ("input", "output"):
    Path(folder).mkdir(exist_ok=True)
x = np.arange(500, dtype=np.float32)
x.tofile("input/x.bin")
(x * 2 + 1).tofile("output/golden.bin")
