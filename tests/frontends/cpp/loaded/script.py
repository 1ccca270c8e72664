import os
from pathlib import Path

import asc
import numpy as np

import ascdbg


@asc.jit
def fill(x):
    for i in range(4):
        x[i] = i + 1


x, y, out = np.zeros(4, np.int32), np.zeros(4, np.int32), np.zeros(6, np.int64)
fill[1](x)
kernels = ascdbg.load(os.environ.get("KERNELS") or Path(__file__).with_name("kernels.cpp"))
kernels["scale<int32_t, 3>"][1](x, y, 4, 10)
tiling = {
    "range": {"first": 5, "count": 6},
    "order": 0,
    "scale": 1,
    "low": 0,
    "high": 0,
    "extras": [],
}
kernels.pick[1](out, None, tiling, {"first": 1, "count": 1})
fill[1](x)
print(y, out[0])
