"""Calls the C++ kernel with NumPy arrays. Run it with `ascdbg check call_kernel.py`."""

import sys
from pathlib import Path

import numpy as np

import ascdbg

defines = {"FIXED": 1} if "--fixed" in sys.argv else {}
kernels = ascdbg.load(Path(__file__).parent / "op_kernel/scale_shift.cpp", defines=defines)

x = np.arange(500, dtype=np.float32)
y = np.zeros_like(x)
kernels.scale_shift[2](x, y, None, {"total": x.size, "tileLength": 128, "scale": 2, "shift": 1})

wrong = np.count_nonzero(y != x * 2 + 1)
print(f"{wrong} of {y.size} results are wrong")
sys.exit(1 if wrong else 0)
