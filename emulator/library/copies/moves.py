"""What every copy has in common: its pipe, its core, and the registers that change it."""

from __future__ import annotations

from functools import lru_cache, partial
from typing import Literal, NamedTuple, cast

from emulator.isa.copy import Accumulation, Copy
from emulator.isa.padded_copy import PaddedCopy, Padding
from emulator.library.copies.relayed import relayed_pipe
from emulator.library.issuer import Issuer
from emulator.library.kernel import Kernel
from emulator.library.refusals import BadArgument, NotOnArch
from emulator.library.tensor import Tensor
from emulator.machine.dtypes import BFLOAT16, FLOAT16, DType, dtype_named
from emulator.machine.layout import Strided
from emulator.machine.memory import Buffer
from emulator.machine.profiles import BLOCK, DAV_2201, Pipe, Space
from emulator.machine.registers import ATOMIC_OPS, ATOMIC_TYPE_BITS, ATOMIC_TYPES

Sizes = tuple[int, ...]

_DIRECTIONS = {
    (Space.GM, Space.UB): "gm2ub",
    (Space.UB, Space.GM): "ub2gm",
}
_copy_of = lru_cache(maxsize=4096)(Copy)
_padded_copy_of = lru_cache(maxsize=4096)(PaddedCopy)


class Side(NamedTuple):
    """Where the elements of one side of a copy lie. Strides are in bytes."""

    shape: Sizes
    strides: Sizes


def same_type(dst: Tensor, src: Tensor) -> None:
    if dst.dtype is not src.dtype:
        raise BadArgument(
            f"the destination holds {dst.dtype} and the source {src.dtype}",
            "a copy converts nothing: cast the values, or reinterpret one of the tensors",
        )


def only_paths(dst: Tensor, src: Tensor, what: str, *paths: tuple[Space, Space]) -> None:
    """Refuse a form of copy between memories that it was not made for. Paths are (from, to)."""
    if (src.space, dst.space) not in paths:
        listed = ", ".join(f"{source.name}→{destination.name}" for source, destination in paths)
        raise BadArgument(
            f"{what} cannot go from {src.space.name} to {dst.space.name}", f"it serves {listed}"
        )


def route(kernel: Issuer, destination: Space, source: Space) -> Pipe | None:
    """The pipe of a copy, or None if the block's other kind of core makes it."""
    pipe = kernel.profile.paths.get((source, destination))
    is_relayed = kernel.profile is DAV_2201 and (source, destination) == (Space.UB, Space.L1)
    if pipe is None and not is_relayed:
        raise NotOnArch(
            f"{kernel.profile.name} has no path from {source.name} to {destination.name}"
        )
    local = destination if source is Space.GM else source
    if kernel.owns(local):
        return pipe or relayed_pipe(kernel)
    if (source, destination) == (Space.GM, Space.L1) and kernel.knows("has_cube_service"):
        return relayed_pipe(kernel)
    kernel.skip(local.name)
    return None


def accumulation(
    kernel: Issuer, source: Space, dtype: DType, *, typed: bool = True
) -> Accumulation | None:
    """The atomic mode for a copy into GM now. A copy that is not `typed` takes `void*`."""
    registers, settings = kernel.registers, kernel.context.settings
    name = ATOMIC_TYPES[registers.field("atomic_type")]
    function = ATOMIC_OPS[registers.field("atomic_op")]
    if name is None or function == "reserved":
        return None
    if kernel.profile.dma_atomic_sources and source not in kernel.profile.dma_atomic_sources:
        kernel.lacks(f"a DMA atomic from {source.name}")
    mode = dtype_named(name)
    is_bytes = dtype.is_int() and (dtype.size == 1 or (mode.is_int() and dtype.size == mode.size))
    # A mode that this kernel did not set gives `state-inherited`.
    if dtype is not mode and (typed or not is_bytes) and kernel.knows("set_atomic_type"):
        kernel.with_kernel(partial(_report_other_type, dtype, mode))
    if mode is FLOAT16:
        saturates = not registers.field("keep_inf_nan")
    else:
        wanted = settings.bf16_saturation if mode is BFLOAT16 else settings.int_saturation
        has_setting = "device_saturation" in kernel.profile.features and name != "float32"
        saturates = wanted and has_setting
    return Accumulation(cast(Literal["add", "max", "min"], function), name, saturates)


def _report_other_type(dtype: DType, mode: DType, kernel: Kernel) -> None:
    kernel.report(
        "bad-argument",
        f"a copy of {dtype} is issued while the DMA atomic type is {mode}",
        help="set the atomic mode with the copy's type, or turn it off first",
        related=(kernel.atomic_setter,) if kernel.atomic_setter else (),
    )


def loop_axes(kernel: Issuer, destination: Space, source: Space) -> tuple[Sizes, Sizes, Sizes]:
    """The outer and the inner loop that the registers wrap round a copy between GM and UB:
    their sizes, destination strides and source strides. All empty when there is none."""
    direction, registers = _DIRECTIONS.get((source, destination)), kernel.registers
    if direction is None:
        return (), (), ()

    def both(name: str) -> Sizes:
        return tuple(int(registers.get(f"{direction}_loop{level}_{name}")) for level in (2, 1))

    sizes = both("size")
    if sizes == (1, 1):
        return (), (), ()
    if 0 in sizes:
        kernel.assume("a loop size is 0, so this copy moves nothing")
    return sizes, both("dst_stride"), both("src_stride")


def loop_registers(destination: Space, source: Space) -> tuple[str, ...]:
    direction = _DIRECTIONS[source, destination]
    return f"{direction}_loop1_size", f"{direction}_loop2_size"


def move(
    kernel: Issuer,
    dst: Tensor,
    src: Tensor,
    shape: Sizes,
    dst_strides: Sizes | None = None,
    src_strides: Sizes | None = None,
    *,
    typed: bool = True,
    unaligned: bool = False,
    src_shape: Sizes | None = None,
    form: str = "",
) -> None:
    """Copy an array of the source's elements. Strides are in bytes; without them the data is
    packed. Into GM, the last axis must be contiguous on both sides."""
    destination, source, dtype = dst.space, src.space, src.dtype
    pipe = route(kernel, destination, source)
    if pipe is None:
        return
    registers = kernel.registers
    mode = None
    used: tuple[str, ...] = ()
    if destination is Space.GM and registers.ctrl & ATOMIC_TYPE_BITS:
        mode = accumulation(kernel, source, dtype, typed=typed)
    if mode and mode.dtype != dtype.name:
        size = dtype_named(mode.dtype).size
        shape = (*shape[:-1], shape[-1] * dtype.size // size)
        src_shape = src_shape and (*src_shape[:-1], shape[-1])
        dst_strides, src_strides = (s and (*s[:-1], size) for s in (dst_strides, src_strides))
        dtype = dtype_named(mode.dtype)
    if registers.has_loops:
        sizes, dst_steps, src_steps = loop_axes(kernel, destination, source)
        if sizes:
            plain = Strided(dtype, shape).strides
            dst_strides = dst_steps + (dst_strides or plain)
            src_strides = src_steps + (src_strides or plain)
            shape, used = sizes + shape, loop_registers(destination, source)
            src_shape = src_shape and sizes + src_shape
    geometry = shape, dst_strides, src_strides
    op = _copy_of(
        pipe, destination, source, dtype.name, *geometry, mode, used, unaligned, src_shape, form
    )
    kernel.run(op, dst.operand, src.operand)


def move_padded(
    kernel: Issuer,
    dst: Tensor,
    src: Tensor,
    written: Side,
    read: Side,
    length: int,
    padding: Padding,
    form: str = "",
) -> None:
    """Copy into local memory, widening every `length` elements read to a padded row."""
    pipe = route(kernel, dst.space, src.space)
    if pipe is None:
        return
    used = ("copy_pad_value",) if padding.source == "register" else tuple[str, ...]()
    if kernel.registers.has_loops:
        sizes, dst_steps, src_steps = loop_axes(kernel, dst.space, src.space)
        if 0 in sizes:
            return
        if sizes:
            written = Side(sizes + written.shape, dst_steps + written.strides)
            read = Side(sizes + read.shape, src_steps + read.strides)
            used += loop_registers(dst.space, src.space)
    spaces = dst.space, src.space
    op = _padded_copy_of(
        pipe, *spaces, src.dtype.name, *written, *read, length, padding, used, form
    )
    kernel.run(op, dst.operand, src.operand)


def ceil_div(value: int, unit: int) -> int:
    return -(-value // unit)


def whole_memory(kernel: Issuer, space: Space, address: int, dtype: DType) -> Tensor:
    """For an instruction that is given a bare address, which only the memory's end bounds."""
    whole = Buffer(kernel.memory(space), 0, kernel.profile.sizes[space], space.name)
    return Tensor(whole, address, dtype)


def no_such_vector_core(sub_block: int, vectors: int) -> BadArgument:
    return BadArgument(
        f"this writes to the UB of vector core {sub_block}, and a block has {vectors}",
        "launch the kernel with a kernel type that has both kinds of core",
    )


def in_sub_block(kernel: Kernel, tensor: Tensor, sub_block: int) -> Tensor:
    """A cube core's tensor in UB, as it lies in one of its block's vector cores."""
    launch, buffer = kernel.launch, tensor.buffer
    if not 0 <= sub_block < launch.vectors:
        raise no_such_vector_core(sub_block, launch.vectors)
    core = launch.cores_of(kernel.task.block, kernel.machine.product)[sub_block]
    memory = kernel.machine.local_memory(core, Space.UB)
    if memory is buffer.memory:
        return tensor
    moved = Buffer(memory, buffer.start, buffer.end, buffer.name)
    return Tensor(moved, tensor.address, tensor.dtype)


def whole_blocks(kernel: Issuer, length: int, block: int = BLOCK) -> int:
    """A length in bytes, rounded down as a copy of whole blocks rounds it."""
    moved = length - length % block
    if moved != length:
        kernel.report(
            "short-copy",
            f"this copy asked for {length} bytes and moves {moved}",
            notes=(f"its length is rounded down to a multiple of {block} bytes",),
            help="use a padded copy for the tail, or round the length up if both sides have room",
        )
    return moved
