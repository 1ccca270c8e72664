"""Mmad, and the modes that change it."""

from __future__ import annotations

from functools import lru_cache

from emulator.isa.cube.mmad import SCALE_SPAN, Mmad, Rounding
from emulator.library.copies.moves import whole_memory
from emulator.library.copies.params import U12, check_fields
from emulator.library.cube.common import companion, on_cube, set_cube_registers
from emulator.library.cube.params import MmadParams
from emulator.library.cube.unit_flags import checked_mode, take_turn
from emulator.library.issuer import Issuer
from emulator.library.refusals import BadArgument, Unsupported
from emulator.library.tensor import Tensor
from emulator.machine.dtypes import FLOAT32
from emulator.machine.profiles import DAV_3510, Pipe, Space

_FLOAT8 = "float8_e4m3fn", "float8_e5m2"
_KINDS = dict.fromkeys(_FLOAT8, "float8") | dict.fromkeys(("e2m1", "e1m2"), "float4")
"""The types that may be multiplied by one that is not their own."""
RESULT_GRID = 1024
_mmad_of = lru_cache(maxsize=1024)(Mmad)


def _check_factors(kernel: Issuer, left: str, right: str, k: int, variant: str) -> None:
    if _KINDS.get(left, left) != _KINDS.get(right, right):
        raise BadArgument(
            f"the cube cannot multiply {left} by {right}",
            "both matrices have one type, or are 8-bit floats, or are 4-bit floats",
        )
    unit = 2 * SCALE_SPAN if variant == "mx" else 2 if left == "int4" else 1
    if k % unit:
        raise BadArgument(f"`k` is {k}; for this product it must be a multiple of {unit}")
    if left in _FLOAT8 and kernel.registers.field("hifloat8"):
        raise Unsupported(f"a product of {left} in the hifloat8 mode")


def _start(
    kernel: Issuer, dst: Tensor, params: MmadParams, bias: Tensor | None
) -> tuple[str, Tensor | None]:
    """What the sums start from, and the bias if it is that."""
    if bias is not None and (
        bias.space not in (Space.BIAS, Space.L0C) or bias.dtype is not dst.dtype
    ):
        raise BadArgument(
            f"`bias` holds {bias.dtype} in {bias.space.name}",
            f"copy it into the bias table, position C2, as {dst.dtype}",
        )
    if params.cmatrix_init_val and (bias is not None or not params.is_bias):
        if bias is not None:
            kernel.assume("`cmatrix_init_val` is true, so the sums start from 0 and not the bias")
        return "zero", None
    if bias is None and params.cmatrix_source:
        return "bias", whole_memory(kernel, Space.BIAS, 0, dst.dtype)
    return ("bias", bias) if bias is not None and bias.space is Space.BIAS else ("result", None)


def mmad(
    kernel: Issuer,
    dst: Tensor,
    fm: Tensor,
    filter: Tensor,
    params: MmadParams,
    bias: Tensor | None = None,
    *,
    variant: str = "",
) -> None:
    types = fm.dtype.name, filter.dtype.name
    check_fields(params, m=U12, n=U12, k=U12)
    _check_factors(kernel, *types, params.k, variant)
    mode, newer = checked_mode(params.unit_flag), kernel.profile is DAV_3510
    if not params.m * params.n * params.k or not on_cube(kernel, Space.L0C):
        return
    start, bias = _start(kernel, dst, params, bias)
    registers, hf32 = kernel.registers, None
    if fm.dtype is FLOAT32 and registers.field("hf32"):
        hf32 = Rounding(10 if newer else 11, not registers.field("hf32_ties_away"))
    is_row = params.m == 1 and not (newer and params.disable_gemv) and variant != "sparse"
    op = _mmad_of(
        *types,
        params.m,
        params.n,
        params.k,
        "row" if is_row else "NZ" if newer else "ZZ",
        start,
        RESULT_GRID,
        not registers.field("keep_inf_nan"),
        bool(params.k_direction_align),
        hf32,
        variant,
    )
    if mode:
        take_turn(kernel, Pipe.M, mode, [op.writes[0].layout], [dst])
    tensors = [dst, fm, filter]
    if variant == "mx":
        tensors += companion(kernel, fm, Space.L0A_MX), companion(kernel, filter, Space.L0B_MX)
    elif variant:
        tensors.append(companion(kernel, filter, Space.L0B_INDEX))
    kernel.run(op, *(tensor.operand for tensor in (*tensors, bias) if tensor is not None))


def mmad_with_sparse(
    kernel: Issuer, dst: Tensor, fm: Tensor, filter: Tensor, mmad_params: MmadParams
) -> None:
    mmad(kernel, dst, fm, filter, mmad_params, variant="sparse")


def set_hf32_mode(kernel: Issuer, hf32_mode: bool) -> None:
    set_cube_registers(kernel, hf32=int(bool(hf32_mode)))


def set_hf32_trans_mode(kernel: Issuer, trans_mode: bool) -> None:
    """True rounds ties away from zero, despite its name `NEAREST_ZERO`, and false to even."""
    set_cube_registers(kernel, hf32_ties_away=int(bool(trans_mode)))


def set_mm_layout_transform(kernel: Issuer, mm_layout_mode: bool) -> None:
    """The order in which fractals are computed, which changes no result."""
    set_cube_registers(kernel, mmad_n_first=int(bool(mm_layout_mode)))
