"""Random, correctly synchronised programs, each with its result as NumPy computes it.

A program launches several kernels over the same arrays. A kernel is a row of stages; each stage
changes the block's own row of `data` in place, or adds to `total` or `tally`.
"""

import os
import re
from dataclasses import dataclass
from random import Random
from textwrap import dedent, indent

import numpy as np

THOROUGH = bool(os.environ.get("ASCDBG_THOROUGH"))
ROW = 256
SPREAD = 520
"""Lines of the DCache that a block may dirty: more than it holds."""

HEAD = f"""\
import sys
import asc
import numpy as np
from asc import HardEvent as Event, PipeID as Pipe, c_api as c
from asc.runtime.config import KernelType

ROW = {ROW}

@asc.jit
def in_gm(pointer):
    tensor = asc.GlobalTensor()
    tensor.set_global_buffer(pointer)
    return tensor

@asc.jit
def in_ub(slot):
    return asc.LocalTensor(asc.int32, asc.TPosition.VECCALC, 8192 + slot * ROW * 4, ROW)

@asc.jit
def hand_over(event: asc.ConstExpr):
    asc.set_flag(event, 5)
    asc.wait_flag(event, 5)
"""


@dataclass
class Arrays:
    data: np.ndarray
    total: np.ndarray
    tally: np.ndarray
    wide: np.ndarray


def arithmetic(random, rows):
    """A vector call from `source` to `result`, applied to `rows` too."""
    k = random.randint(2, 9)
    call, values = random.choice(
        [
            (f"adds(result, source, {k}", rows + k),
            (f"muls(result, source, {k}", rows * k),
            (f"maxs(result, source, {k * 50}", np.maximum(rows, k * 50)),
            ("add(result, source, source", rows + rows),
        ]
    )
    rows[:] = values
    return f"asc.{call}, tile)"


def flags(random, arrays, blocks):
    return f"""
    tile = {random.choice((16, 32, 128))}
    for half in range(2):
        asc.set_flag(Event.MTE3_MTE2, 4 + half)
    for i in range(ROW // tile):
        half = i % 2
        source, result = in_ub(half), in_ub(2 + half)
        asc.wait_flag(Event.MTE3_MTE2, 4 + half)
        asc.data_copy(source, in_gm(mine + i * tile), tile)
        hand_over(Event.MTE2_V)
        {arithmetic(random, arrays.data[:blocks])}
        hand_over(Event.V_MTE3)
        asc.data_copy(in_gm(mine + i * tile), result, tile)
        asc.set_flag(Event.MTE3_MTE2, 4 + half)
    for half in range(2):
        asc.wait_flag(Event.MTE3_MTE2, 4 + half)
    """


def mutexes(random, arrays, blocks):
    return f"""
    tile, ids = {random.choice((16, 64))}, [asc.alloc_mutex_id() for _ in range(3)]
    for i in range(ROW // tile):
        slot = i % {random.randint(1, 3)}
        source, result = in_ub(slot), in_ub(3 + slot)
        asc.Mutex.lock(Pipe.PIPE_MTE2, ids[slot])
        asc.data_copy(source, in_gm(mine + i * tile), tile)
        asc.Mutex.unlock(Pipe.PIPE_MTE2, ids[slot])
        asc.Mutex.lock(Pipe.PIPE_V, ids[slot])
        {arithmetic(random, arrays.data[:blocks])}
        asc.Mutex.unlock(Pipe.PIPE_V, ids[slot])
        asc.Mutex.lock(Pipe.PIPE_MTE3, ids[slot])
        asc.data_copy(in_gm(mine + i * tile), result, tile)
        asc.Mutex.unlock(Pipe.PIPE_MTE3, ids[slot])
    for one in ids:
        asc.release_mutex_id(one)
    """


def queues(random, arrays, blocks):
    return f"""
    tile, pipe = {random.choice((32, 64))}, asc.TPipe()
    inputs, outputs = asc.TQue(asc.TPosition.VECIN, 1), asc.TQue(asc.TPosition.VECOUT, 1)
    pipe.init_buffer(inputs, {random.randint(1, 2)}, tile * 4)
    pipe.init_buffer(outputs, {random.randint(1, 2)}, tile * 4)
    for i in range(ROW // tile):
        source = inputs.alloc_tensor(asc.int32)
        asc.data_copy(source, in_gm(mine + i * tile), tile)
        inputs.enque(source)
        source, result = inputs.deque(asc.int32), outputs.alloc_tensor(asc.int32)
        {arithmetic(random, arrays.data[:blocks])}
        inputs.free_tensor(source)
        outputs.enque(result)
        result = outputs.deque(asc.int32)
        asc.data_copy(in_gm(mine + i * tile), result, tile)
        outputs.free_tensor(result)
    """


def masks(random, arrays, blocks):
    count, k, counts = random.randint(1, 64), random.randint(1, 9), random.random() < 0.5
    arrays.data[:blocks, :count] += k
    mask, mode = (count, "COUNTER") if counts else ((1 << count) - 1, "NORMAL")
    return f"""
    row = in_ub(0)
    asc.data_copy(row, in_gm(mine), ROW)
    hand_over(Event.MTE2_V)
    asc.set_mask_{"count" if counts else "norm"}()
    asc.set_vector_mask(0, {mask}, dtype=asc.int32, mode=asc.MaskMode.{mode})
    asc.adds(row, row, {k}, 0, 1, asc.UnaryRepeatParams(), is_set_mask=False)
    asc.set_mask_norm()
    asc.reset_mask()
    hand_over(Event.V_MTE3)
    asc.data_copy(in_gm(mine), row, ROW)
    """


def scalars(random, arrays, blocks):
    step = random.choice((13, 40))
    arrays.data[:blocks, ::step] += arrays.data[:blocks, 1:2]
    return f"""
    for i in range(0, ROW, {step}):
        mine[i] = mine[i] + mine[1]
        if i % 3 == 0:
            c.asc_dcci_single(mine + i)
    c.asc_dcci_entire_all()
    """


def evictions(random, arrays, blocks):
    k = random.randint(1, 99)
    arrays.wide[:, 0] = np.arange(SPREAD) + k
    return f"""
    if block == 0:
        for i in range({SPREAD}):
            wide[i * 16] = i + {k}
        c.asc_dcci_entire_all()
    """


def scalar_atomics(random, arrays, blocks):
    rounds, function = random.randint(1, 5), random.choice(("add", "max"))
    if function == "add":
        arrays.tally[0] += sum(block * i for block in range(blocks) for i in range(rounds))
    else:
        arrays.tally[1] = max(arrays.tally[1], (blocks - 1) * (rounds - 1))
    return f"""
    for i in range({rounds}):
        asc.atomic_{function}(tally + {int(function == "max")}, (block * i).cast(asc.int32))
    """


def copy_atomics(random, arrays, blocks):
    arrays.total += arrays.data[:blocks].sum(axis=0, dtype=np.int32)
    return """
    row = c.ubuf(asc.int32, ROW)
    c.asc_copy_gm2ub(row, mine, ROW * 4)
    c.asc_sync_notify(c.PIPE_MTE2, c.PIPE_MTE3, c.EVENT_ID3)
    c.asc_sync_wait(c.PIPE_MTE2, c.PIPE_MTE3, c.EVENT_ID3)
    c.asc_set_atomic_add_int()
    c.asc_copy_ub2gm(total, row, ROW * 4)
    c.asc_set_atomic_none()
    """


def neighbours(random, arrays, blocks):
    arrays.data[:blocks] = np.roll(arrays.data[:blocks], -1, axis=0)
    return f"""
    asc.sync_all()
    asc.data_copy(in_ub(0), in_gm(data + (block + 1) % {blocks} * ROW), ROW)
    asc.sync_all()
    asc.data_copy(in_gm(mine), in_ub(0), ROW)
    """


def leftovers(random, arrays, blocks):
    """A register that the next launch still sees, and that changes no result here."""
    return f"""
    c.asc_set_copy_pad_val(np.int16({random.randint(1, 99)}))
    """


def _kernel(number, random, arrays, arch):
    blocks = random.choice((1, 2, 3, 5))
    stages = [flags, masks, scalars, copy_atomics, neighbours, leftovers]
    stages += [mutexes, scalar_atomics] * (arch == "dav-3510")
    chosen = random.sample(stages, random.randint(2, 4))
    chosen += [evictions] * (random.random() < 0.1) + [queues] * (random.random() < 0.4)
    names = "data, total, tally, wide"
    functions, calls = [], []
    for stage in chosen:
        head = f"{stage.__name__}_{number}({names}, block, mine)"
        body = indent(dedent(stage(random, arrays, blocks)).strip(), "    ")
        functions.append(f"@asc.jit\ndef {head}:\n{body}\n")
        calls += [head, "asc.pipe_barrier(Pipe.PIPE_ALL)"]
    body = ["block = asc.get_block_idx()", "mine = data + block * ROW", *calls]
    functions.append(
        f"@asc.jit(kernel_type=KernelType.MIX_AIV_1_0)\ndef kernel_{number}({names}):\n"
        + indent("\n".join(body), "    ")
    )
    return "\n".join(functions), f"kernel_{number}[{blocks}]({names})"


@dataclass
class Generated:
    source: str
    """It saves its arrays in the .npz file that is its argument."""
    arch: str
    expected: dict


def generate(seed):
    random = Random(seed)
    arch = random.choice(("dav-3510", "dav-3510", "dav-2201"))
    inputs = {
        "data": f"np.arange(5 * {ROW}, dtype=np.int32).reshape(5, -1) * {seed + 7} % 501",
        "total": f"np.ones({ROW}, np.int32)",
        "tally": "np.zeros(2, np.int32)",
        "wide": f"np.zeros(({SPREAD}, 16), np.int32)",
    }
    arrays = Arrays(**{name: eval(text) for name, text in inputs.items()})
    made = [_kernel(number, random, arrays, arch) for number in range(random.randint(2, 3))]
    kernels, launches = zip(*made, strict=True)
    host = [f"{name} = {text}" for name, text in inputs.items()]
    save = f"np.savez(sys.argv[1], {', '.join(f'{name}={name}' for name in inputs)})"
    return Generated("\n\n".join([HEAD, *kernels, *host, *launches, save]), arch, vars(arrays))


def broken(source, seed):
    """Without some of its synchronisation, so that it races, hangs or leaves state behind."""
    random = Random(seed)
    synchronising = (
        r"(?m)^( +)(hand_over|asc\.pipe_barrier|c\.asc_dcci|\w+\.\w*set_(?:fl|atomic_n)).*"
    )
    return re.sub(synchronising, lambda m: f"{m[1]}pass" if random.random() < 0.2 else m[0], source)
