"""Utilities on whole tensors: printing one, and filling one in GM."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from emulator.isa.debugging import DebugBarrier
from emulator.isa.vector.lanes import REPEAT
from emulator.isa.vector.narrow import HIFLOAT8, nibble_values
from emulator.library import system
from emulator.library.copies.moves import ceil_div, move
from emulator.library.kernel import Kernel
from emulator.library.queues import Events
from emulator.library.refusals import within
from emulator.library.sync import barrier_of, order
from emulator.library.tensor import Tensor
from emulator.library.tpipe import TPipe
from emulator.library.vector import elementwise
from emulator.library.vector.extent import MAX_REPEATS
from emulator.machine.dtypes import DType
from emulator.machine.memory import Constant
from emulator.machine.profiles import BLOCK, DAV_2201, Pipe, Space

MAX_DUMP_BYTES = 1 << 20
_MESSAGE_BYTES = 128


def dump_tensor(
    kernel: Kernel, tensor: Tensor, desc: int, dump_size: int, shape: Sequence[int] = ()
) -> None:
    """Prints what memory holds once the core's pipes and stores are done, unseen by the checks."""
    if not kernel.owns(tensor.space):
        return
    dtype = tensor.dtype
    within("dump_size", dump_size, 0, MAX_DUMP_BYTES // dtype.size)
    length = ceil_div(dump_size * dtype.bits, 8)
    kernel.issue(DebugBarrier())
    data = kernel.core.dcache.as_if_flushed(tensor.buffer.memory, tensor.address, length)
    place = tensor.space.name, tensor.address
    print_dump(kernel, data, dtype, place, desc, dump_size, shape)


def print_dump(
    kernel: Kernel,
    data: bytes,
    dtype: DType,
    place: tuple[str, int],
    desc: int,
    dump_size: int,
    shape: Sequence[int] = (),
) -> None:
    values = np.frombuffer(data, dtype.numpy)
    if dtype.bits == 4:
        values = nibble_values(dtype.name, values.view(np.uint8)).ravel()[:dump_size]
    elif dtype.name == "hifloat8":
        values = HIFLOAT8[values.view(np.uint8)]
    items = [str(value) if values.dtype.kind in "iu" else f"{float(value):f}" for value in values]
    header = (
        f"DumpTensor: desc={desc}, addr={place[1]:#x}, data_type={dtype}, "
        f"position={place[0]}, dump_size={dump_size}"
    )
    row = shape[-1] if len(shape) > 1 else 0
    if row:
        rows = (",".join(items[start : start + row]) for start in range(0, len(items), row))
        body = "[" + "],\n[".join(rows) + "]"
    else:
        body = ", ".join(items)
    system.printf(kernel, "%s\n[%s]\n", header, body)


def free_ub(kernel: Kernel) -> tuple[int, int]:
    """Where the UB that the TPipe has not given out starts, and its length."""
    arena = kernel.part(TPipe).arena(Space.UB)
    end = kernel.profile.usable(Space.UB)  # The library takes no reserve that an option frees.
    if kernel.profile is DAV_2201:  # Of its reserved bytes, the library keeps back only these.
        end = kernel.profile.sizes[Space.UB] - _MESSAGE_BYTES
    return arena.next, max(end - arena.next, 0)


class _Fills(dict[tuple[int, bytes], Constant]):
    """The buffers that a core has filled GM from, by their start and their first block."""

    def __init__(self, kernel: Kernel) -> None:
        super().__init__()


def _fill(kernel: Kernel, dst: Tensor, size: int, value: float, most_bytes: int) -> None:
    """Fills GM by way of free UB, of which it overwrites `most_bytes` however small `size` is."""
    start, room = free_ub(kernel)
    chunk = within("the free UB", min(room, most_bytes), BLOCK, most_bytes) // dst.dtype.size
    buffer = kernel.buffer(Space.UB, start, room, "the free UB")
    pattern = dst.dtype.pack(value) * (BLOCK // dst.dtype.size)
    constant = kernel.part(_Fills).setdefault(
        (start, pattern), Constant(buffer.memory, buffer.start, buffer.end, buffer.name)
    )
    scratch = Tensor(constant, start, dst.dtype)
    elementwise.duplicate(kernel, scratch, value, chunk)
    order(kernel, Pipe.V, Pipe.MTE3, kernel.part(Events).lowest_free((Pipe.V, Pipe.MTE3)))
    for first in range(0, size, chunk):
        move(kernel, dst.at(first), scratch, (min(chunk, size - first),), unaligned=True)


def init_output(kernel: Kernel, dst: Tensor, size: int, value: float) -> None:
    """As on a device, later work must still wait for MTE3."""
    if not kernel.is_cube and size:
        _fill(kernel, dst, size, value, MAX_REPEATS * BLOCK)


def init_global_memory(kernel: Kernel, dst: Tensor, size: int, value: float) -> None:
    """Its barrier holds back only MTE3: V may overwrite the free UB too early."""
    if not kernel.is_cube and size:
        _fill(kernel, dst, size, value, MAX_REPEATS * REPEAT)
        kernel.issue(barrier_of(Pipe.MTE3))
