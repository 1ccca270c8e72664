"""Cores take from one shared stock with asc_atomic_sub.

The atomic works on GM itself and returns the old value. It goes
past the DCache, so a cached copy of the line stays stale until a
dcci drops it. Needs dav-3510.

Try: break atomic, continue, info dcache, print stock[0]
"""

import asc
import numpy as np
from asc import c_api as c

CORES = 4
ROUNDS = 2
STOCK = 100
TAKE = 3
LINE = 16  # uint32 values in a DCache line


@asc.jit
def take_stock(stock, seen):
    c.asc_init()
    # Each core keeps its results in a DCache line of its own.
    mine = seen + c.asc_get_block_idx() * LINE
    for i in range(ROUNDS):
        # stock[1] is the amount. Loading it caches stock[0] too.
        amount = stock[1]
        old = c.asc_atomic_sub(stock, amount)
        c.asc_sync_data_barrier(c.DSB_ALL)
        c.asc_dcci_single(stock)
        mine[i] = old


def main():
    stock = np.array([STOCK, TAKE], np.uint32)
    seen = np.zeros((CORES, LINE), np.uint32)
    take_stock[CORES](stock, seen)
    left = STOCK - CORES * ROUNDS * TAKE
    assert stock[0] == left
    # No update is lost, so each old value is seen exactly once.
    olds = sorted(seen[:, :ROUNDS].flat, reverse=True)
    assert olds == list(range(STOCK, left, -TAKE))
    print(f"atomic_sub: {left} of {STOCK} left, which is correct")


if __name__ == "__main__":
    main()
