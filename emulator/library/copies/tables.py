"""Copies from L1 into the bias table and into the fixpipe buffer."""

from __future__ import annotations

from emulator.isa.cube.loads import WidenBias
from emulator.library.copies.moves import move, route, same_type
from emulator.library.copies.params import DataCopyParams
from emulator.library.issuer import Issuer
from emulator.library.refusals import BadArgument
from emulator.library.tensor import Tensor
from emulator.machine.dtypes import BFLOAT16, FLOAT16, FLOAT32
from emulator.machine.profiles import BLOCK, DAV_3510, Space


def unit_of(kernel: Issuer, destination: Space, *, in_c_api: bool = False) -> int:
    """The bytes that a copy's lengths count in. dav-3510 halves both tables' units, but DataCopy
    makes up for that in the fixpipe buffer."""
    blocks = {Space.BIAS: 2, Space.FIXBUF: 4}.get(destination)
    is_halved = kernel.profile is DAV_3510 and (in_c_api or destination is Space.BIAS)
    return blocks * BLOCK // (2 if is_halved else 1) if blocks else BLOCK


def load_table(kernel: Issuer, dst: Tensor, src: Tensor, params: DataCopyParams, unit: int) -> None:
    """The length and the destination's gap count `unit` bytes; the source's gap counts blocks."""
    widens = dst.space is Space.BIAS and dst.dtype is FLOAT32 and src.dtype in (FLOAT16, BFLOAT16)
    if not widens:
        same_type(dst, src)
    elif src.dtype is BFLOAT16 and kernel.profile is not DAV_3510:
        kernel.lacks("a bfloat16 bias")
    is_odd = kernel.profile is DAV_3510 and src.dtype.size == 4 and params.block_len % 2
    if is_odd and dst.space is Space.BIAS:
        raise BadArgument(
            f"this copies {params.block_len} blocks of {src.dtype} into the bias table, "
            "which takes them in pairs",
            "round the length up to an even number of blocks, and make both tensors that long",
        )
    rows, length, size = (
        params.block_count,
        params.block_len * unit // src.dtype.size,
        dst.dtype.size,
    )
    dst_pitch = length * size + params.dst_stride * unit
    src_pitch = length * src.dtype.size + params.src_stride * BLOCK
    if not rows * length:
        return
    if not widens:
        move(kernel, dst, src, (rows, length), (dst_pitch, size), (src_pitch, size))
    elif route(kernel, dst.space, src.space):
        op = WidenBias(src.dtype.name, rows, length, dst_pitch, src_pitch)
        kernel.run(op, dst.operand, src.operand)
