"""Launches a kernel twice, in workers: `workers.py WAY METHOD FAULT`."""

import multiprocessing
import os
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass

import asc
import numpy as np


@asc.jit
def fill(y, fault: asc.ConstExpr):
    y_gm = asc.GlobalTensor()
    y_gm.set_global_buffer(y)
    tile = asc.LocalTensor(asc.float32, asc.TPosition.VECCALC, 0, 64)
    asc.duplicate(tile, 1.0, 64)
    if fault == "unsupported":
        asc.no_such_call()
    if fault == "deadlock":
        asc.wait_flag(asc.HardEvent.MTE2_V, 0)
    if fault != "race":
        asc.pipe_barrier(asc.PipeID.PIPE_ALL)
    asc.data_copy(y_gm, tile, 64)


@dataclass
class Total:
    value: float


def launch(fault):
    if fault == "unsupported-on-host":
        asc.no_such_call()
    y = np.zeros(64, np.float32)
    fill[1](y, fault)
    return Total(float(y.sum()))


def answer(queue, fault):
    queue.put(launch(fault))


def through_a_pool(method, fault):
    with multiprocessing.get_context(method).Pool(1) as pool:
        print(*pool.map(launch, [fault] * 2))


def main(way, method, fault):
    context = multiprocessing.get_context(method)
    if way == "pool":
        through_a_pool(method, fault)
    elif way == "executor":
        with ProcessPoolExecutor(2, context) as executor:
            print(*executor.map(launch, [fault] * 2))
    elif way == "queue":
        queue = context.Manager().Queue()
        print(launch("none"), end=" ", flush=True)
        context.Process(target=answer, args=(queue, fault)).start()
        print(queue.get())
    elif way == "nested":
        context.Process(target=through_a_pool, args=(method, fault)).start()
    elif way == "torch":
        import torch.multiprocessing

        torch.multiprocessing.start_processes(rank, (fault,), 2, start_method=method)
    elif way == "stray" and not os.fork():
        time.sleep(0.2)
        print(launch(fault), launch(fault), flush=True)
        os._exit(0)


def rank(number, fault):
    launch(fault)


if __name__ == "__main__":
    main(*sys.argv[1:])
