"""Prints the CPU seconds of a launch that changes one byte of an array: transfers.py MEGABYTES"""

import sys
import time

import asc
import numpy as np


@asc.jit
def touch(array):
    array[0] = 2


array = np.ones(int(sys.argv[1]) << 20, np.uint8)
started = time.process_time()
touch[1](array)
print(time.process_time() - started)
assert array[0] == 2
