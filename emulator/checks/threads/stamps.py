"""A thread's access as one number: the slice, the row, the thread and the site, from the top."""

from __future__ import annotations

import numpy as np

from emulator.isa.simt import MAX_THREADS, Threads
from emulator.machine.dtypes import Array

THREAD_SHIFT, TIME_SHIFT, SLICE_SHIFT = 9, 20, 38
ROW_BITS = SLICE_SHIFT - TIME_SHIFT


def thread_of(stamps: Array) -> Array:
    return stamps >> THREAD_SHIFT & MAX_THREADS - 1


def stamps_of(op: Threads, number: int) -> Array:
    """For each row of the slice with that number."""
    first = number << SLICE_SHIFT
    stamps: Array = np.arange(len(op.thread_of)) << TIME_SHIFT | first
    stamps |= op.thread_of.astype(np.int64) << THREAD_SHIFT
    return stamps


def row_of(stamps: Array) -> Array:
    return stamps >> TIME_SHIFT & (1 << ROW_BITS) - 1
