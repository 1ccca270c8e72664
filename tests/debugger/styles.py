"""Two launches in several styles of Python. Tests find lines by their comments."""

import asc
import numpy as np

SCALE = 3


class Walker:
    def __init__(self, out):
        self.out, self.steps = out, 0

    @asc.jit
    def walk(self, value):
        self.steps += 1  # count
        self.out[self.steps] = value  # walk


@asc.jit
def triangle(n):
    if n == 0:  # base
        return 0
    below = triangle(n - 1)  # recurse
    return below + n  # add


@asc.jit
def first(out, rounds):
    block = asc.get_block_idx()  # start
    walker = Walker(out + block * 16)
    total = 0

    def scaled(value):
        product = value * SCALE  # nested
        return product

    for i in range(rounds):  # loop
        total += triangle(i)  # call
        walker.walk(  # method
            scaled(total) + block
        )
    left = rounds  # after
    while left > 0:  # while
        left -= 2  # down
    out[block * 16] = total  # last


@asc.jit
def second(out, copy):
    copy[0] = out[3] + 100  # second


out, copy = np.zeros(48, np.int32), np.zeros(1, np.int32)
first[3](out, 4)
print("between")
second[1](out, copy)
print("done", copy[0])
