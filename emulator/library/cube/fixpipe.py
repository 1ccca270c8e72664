"""Fixpipe, DataCopy out of L0C, and the registers of the latter."""

from __future__ import annotations

from functools import lru_cache, partial

from msgspec import Struct
from msgspec.structs import replace

from emulator.isa.cube.fixpipe import Fixpipe
from emulator.isa.cube.fractals import RESULT_ROW, SIDE, Axes, Axis
from emulator.isa.state import WriteRegisters
from emulator.isa.sync import PipeBarrier
from emulator.library.copies.moves import (
    accumulation,
    in_sub_block,
    move,
    only_paths,
    route,
    whole_memory,
)
from emulator.library.copies.params import U12, U16, U32, check_fields
from emulator.library.cube.common import pack, set_cube_registers, unpack
from emulator.library.cube.params import (
    CO2Layout,
    DataCopyCO12DstParams,
    FixpipeConfig,
    FixpipeParamsArch3510,
    FixpipeParamsV220,
    Nz2DnParams,
    Nz2NdParams,
    QuantModes,
)
from emulator.library.cube.unit_flags import UnitFlags, checked_mode, take_turn
from emulator.library.issuer import Issuer
from emulator.library.kernel import Kernel
from emulator.library.refusals import BadArgument, Unsupported, within
from emulator.library.tensor import Tensor
from emulator.machine.dtypes import FLOAT32, UINT64, DType
from emulator.machine.profiles import BLOCK, DAV_3510, Pipe, Space
from emulator.machine.registers import ALL_ONES

_BYTES = "int8", "uint8"
_CONVERSIONS = {
    "F322F16": ("float32", "float16"),
    "F322BF16": ("float32", "bfloat16"),
    "DEQF16": ("int32", "float16"),
    "QF322B8_PRE": ("float32", *_BYTES),
    "REQ8": ("int32", *_BYTES),
    "QF322FP8_PRE": ("float32", "float8_e4m3fn"),
    "QS322BF16_PRE": ("int32", "bfloat16"),
    "QF322F16_PRE": ("float32", "float16"),
    "QF322BF16_PRE": ("float32", "bfloat16"),
    "QF322F32_PRE": ("float32", "float32"),
}
"""Per mode, the source's type and those it can become. A leading V takes a scale per column."""
_MATRICES = 16, 16, 32
"""The register of NZ→ND: the number of matrices, and their strides in L0C and the destination."""
_PARAMETERS_AT = "fixpipe_parameters_at"
_PATHS = [(Space.L0C, space) for space in (Space.GM, Space.L1, Space.UB)]
_BARRIER = PipeBarrier(Pipe.FIX)
_fixpipe_of = lru_cache(maxsize=1024)(Fixpipe)


class Drain(Struct):
    """One instruction out of L0C, in the hardware's own units, whichever call asked for it."""

    rows: int
    columns: int
    src_stride: int
    dst_stride: int
    layout: int
    mode: int
    relu: bool
    unit_flag: int
    splits_channels: bool
    matrices: int = 1
    src_matrix_stride: int = 0
    dst_matrix_stride: int = 0
    src_row_stride: int = 1
    parameter: int = 0
    parameters: Tensor | None = None
    dual: int = 0
    """Halves the matrix between the two vector cores: 1 by rows, 2 by columns."""
    sub_block: int = 0
    registers: tuple[str, ...] = ()


def fixpipe_v220(
    kernel: Issuer,
    dst: Tensor,
    src: Tensor,
    params: FixpipeParamsV220,
    config: FixpipeConfig,
    cbuf_workspace: Tensor | None = None,
) -> None:
    _fixpipe(kernel, dst, src, _job(params, params, config, cbuf_workspace))


def fixpipe_3510(
    kernel: Issuer,
    dst: Tensor,
    src: Tensor,
    params: FixpipeParamsArch3510,
    config: FixpipeConfig,
    cbuf_workspace: Tensor | None = None,
) -> None:
    job = _job(params, params.params, config, cbuf_workspace)
    job.dual, job.sub_block = params.dual_dst_ctl, params.sub_block_id
    _fixpipe(kernel, dst, src, job)


def _job(
    params: FixpipeParamsV220 | FixpipeParamsArch3510,
    series: FixpipeParamsV220 | Nz2NdParams | Nz2DnParams | None,
    config: FixpipeConfig,
    cbuf_workspace: Tensor | None,
) -> Drain:
    """`cbuf_workspace` holds a quantisation parameter for each column."""
    layout = within("layout", config.layout, 0, 2)
    check_fields(params, n_size=U12, m_size=U16, src_stride=U16, dst_stride=U32)
    sizes = params.m_size, params.n_size, params.src_stride, params.dst_stride
    modes = params.quant_pre, bool(params.relu_en), params.unit_flag, params.is_channel_split
    job = Drain(*sizes, layout, *modes, parameter=params.deq_scalar, parameters=cbuf_workspace)
    if layout == CO2Layout.NZ or series is None:
        return job
    if isinstance(series, Nz2DnParams):
        check_fields(series, dn_num=U16, src_nz_matrix_stride=U16, dst_dn_matrix_stride=U32)
        job.matrices, job.src_matrix_stride = series.dn_num, series.src_nz_matrix_stride
        job.dst_matrix_stride = series.dst_dn_matrix_stride
        job.src_row_stride = within("src_nz_c0_stride", series.src_nz_c0_stride, 1, U16)
    else:
        check_fields(series, nd_num=U16, src_nd_stride=U16, dst_nd_stride=U32)
        job.matrices, job.src_matrix_stride = series.nd_num, series.src_nd_stride
        job.dst_matrix_stride = series.dst_nd_stride
    return job


def _fixpipe(kernel: Issuer, dst: Tensor, src: Tensor, job: Drain) -> None:
    is_given = job.parameters is not None
    if not is_given and kernel.registers.get(_PARAMETERS_AT, -1) >= 0:
        _take_parameters_from_buffer(kernel, job)
    into_older_l1 = dst.space is Space.L1 and kernel.profile is not DAV_3510
    if into_older_l1:
        _check_into_l1(kernel, job)
    if kernel.is_cube:
        _leave_registers(kernel, job, is_given)
        if is_given or not into_older_l1:
            kernel.issue(_BARRIER)
    drain(kernel, dst, src, job)


def _check_into_l1(kernel: Issuer, job: Drain) -> None:
    if job.layout != CO2Layout.NZ:
        raise BadArgument(
            f"on {kernel.profile.name} a fixpipe into L1 writes NZ, whatever layout it is given",
            "pass CFG_NZ, or write to GM",
        )
    if job.mode == QuantModes.NoQuant:
        raise BadArgument(
            f"on {kernel.profile.name} a fixpipe into L1 moves nothing unless it converts",
            "choose a `quant_pre` and a narrower type, such as F322F16 and half, or write to GM",
        )


def _leave_registers(kernel: Issuer, job: Drain, has_workspace: bool) -> None:
    """The library passes these arguments through registers and the fixpipe buffer, where a later
    bare copy out of L0C finds them."""
    values, name = {}, _mode_name(job.mode)
    if job.layout != CO2Layout.NZ:
        series = job.matrices, job.src_matrix_stride, job.dst_matrix_stride
        values["fixpipe_matrices"] = pack(series, *_MATRICES)
    if not name.startswith("V"):
        values |= {"fixpipe_parameter": job.parameter & ALL_ONES} if _scales(name) else {}
    elif has_workspace and job.parameters and job.columns:
        values[_PARAMETERS_AT] = 0
        count = min(job.columns, kernel.profile.sizes[Space.FIXBUF] // UINT64.size)
        buffer = whole_memory(kernel, Space.FIXBUF, 0, UINT64)
        move(kernel, buffer, job.parameters.at(dtype=UINT64), (count,))
    if any(kernel.registers.get(register, -1) != value for register, value in values.items()):
        kernel.issue(WriteRegisters(dict(values), implied=True))


def data_copy(kernel: Issuer, dst: Tensor, src: Tensor, params: DataCopyCO12DstParams) -> None:
    """Unlike the instruction, this counts an NZ `dst_stride` in blocks on every architecture."""
    if kernel.profile is DAV_3510 and not params.nz2nd_en:
        params = replace(params, dst_stride=params.dst_stride * BLOCK // dst.dtype.size)
    copy_result(kernel, dst, src, params)


def copy_result(
    kernel: Issuer,
    dst: Tensor,
    src: Tensor,
    params: DataCopyCO12DstParams,
    *,
    nz2dn: bool = False,
    dual: int = 0,
    sub_block: int = 0,
) -> None:
    """The bare instruction, which finds the rest of its arguments in registers."""
    if params.clip_relu_pre or params.elt_wise_op or params.relu_pre not in (0, 1):
        raise Unsupported("leaky or clipped ReLU, or an elementwise step, on the way out of L0C")
    check_fields(params, n_size=U12, m_size=U16, src_stride=U16, dst_stride=U32)
    layout = CO2Layout.COLUMN_MAJOR if nz2dn else CO2Layout(bool(params.nz2nd_en))
    sizes = params.m_size, params.n_size, params.src_stride, params.dst_stride
    modes = params.quant_pre, bool(params.relu_pre), params.unit_flag, params.channel_split
    job, registers = Drain(*sizes, layout, *modes), kernel.registers
    job.dual, job.sub_block = dual, sub_block
    if layout != CO2Layout.NZ:
        series = unpack(registers.get("fixpipe_matrices"), *_MATRICES)
        job.matrices, job.src_matrix_stride, job.dst_matrix_stride = series
        job.registers = ("fixpipe_matrices",)
        if not job.matrices and kernel.is_cube:
            raise BadArgument(
                "the number of matrices for NZ→ND is 0, so this moves nothing",
                "set it first, with SetFixpipeNz2ndFlag or asc_set_l0c2gm_nz2nd",
            )
    _take_parameters_from_buffer(kernel, job)
    if job.parameters is None and _scales(_mode_name(job.mode)):
        job.parameter = int(registers.get("fixpipe_parameter"))
        job.registers += ("fixpipe_parameter",)
    drain(kernel, dst, src, job)


def _take_parameters_from_buffer(kernel: Issuer, job: Drain) -> None:
    """For a mode with a parameter for each column: those that SetFixPipeConfig named."""
    if _mode_name(job.mode).startswith("V"):
        address = int(kernel.registers.get(_PARAMETERS_AT))
        job.parameters = whole_memory(kernel, Space.FIXBUF, address, UINT64)
        job.registers += (_PARAMETERS_AT,)


def _mode_name(mode: int) -> str:
    return QuantModes(within("quant_pre", mode, 0, len(QuantModes) - 1)).name


def _scales(mode_name: str) -> bool:
    return not mode_name.startswith(("NoQuant", "F32"))


def _mode_for(source: DType, result: DType) -> str:
    """Advice: a mode that keeps the values, or else one with the scale that it needs."""
    if source.size != 4:
        return "L0C holds float32 or int32"
    if source is result:
        return "use NoQuant"
    for mode, (taken, *given) in _CONVERSIONS.items():
        if taken == source.name and result.name in given:
            scale = ", with a scale's bits in `deq_scalar`: 0x3F800000 is 1" * _scales(mode)
            return f"use {mode}{scale}"
    return f"no mode does: use NoQuant into {source}, and cast that on a vector core"


def _check(kernel: Issuer, dst: Tensor, src: Tensor, job: Drain) -> None:
    name, newer = _mode_name(job.mode), kernel.profile is DAV_3510
    if "HIF8" in name:
        raise Unsupported(f"the quantisation mode {name}")
    if job.mode > QuantModes.VREQ8 and not newer:
        kernel.lacks(f"the quantisation mode {name}")
    source, *results = _CONVERSIONS.get(name.removeprefix("V"), (src.dtype.name,) * 2)
    if src.dtype.name != source or dst.dtype.name not in results or src.dtype.size != 4:
        raise BadArgument(
            f"`quant_pre` is {name}, which does not turn {src.dtype} into {dst.dtype}",
            _mode_for(src.dtype, dst.dtype),
        )
    if name.startswith("V") and job.parameters is None:
        raise BadArgument(f"{name} needs `cbuf_workspace`, with a parameter for each column")
    if job.layout == CO2Layout.COLUMN_MAJOR and not newer:
        kernel.lacks("NZ→DN")
    is_nz = job.layout == CO2Layout.NZ
    if job.splits_channels and not (is_nz and dst.dtype is FLOAT32):
        raise BadArgument("only float32 in the NZ layout can have its channels split")
    unit = SIDE // 2 if job.splits_channels else SIDE
    if is_nz and job.columns % unit:
        raise BadArgument(f"`n_size` is {job.columns}; in NZ it must be a multiple of {unit}")
    within("dst_stride", job.dst_stride, 1, U32)


def drain(kernel: Issuer, dst: Tensor, src: Tensor, job: Drain) -> None:
    only_paths(dst, src, "a fixpipe", *_PATHS)
    if route(kernel, dst.space, src.space) is None or not job.rows * job.columns * job.matrices:
        return
    _check(kernel, dst, src, job)
    unit_flag = checked_mode(job.unit_flag)
    parts = [
        (_operation(kernel, *piece), *piece)
        for half in _halves(dst, src, job)
        for piece in _merged_channels(kernel, *half)
    ]
    if unit_flag:
        layouts = [op.reads[0].layout for op, *_ in parts]
        take_turn(kernel, Pipe.FIX, unit_flag, layouts, [source for _, _, source, _ in parts])
    for op, target, source, piece in parts:
        read = [source, piece.parameters] if op.per_column and piece.parameters else [source]
        if target.space is Space.UB:
            kernel.with_kernel(partial(_run_into_ub, op, int(piece.sub_block)), target, *read)
        else:
            kernel.run(op, target.operand, *(each.operand for each in read))


def _run_into_ub(op: Fixpipe, sub_block: int, kernel: Kernel, dst: Tensor, *read: Tensor) -> None:
    kernel.run(op, in_sub_block(kernel, dst, sub_block).operand, *(each.operand for each in read))


Piece = tuple[Tensor, Tensor, Drain]


def _from_column(src: Tensor, job: Drain, column: int) -> tuple[Tensor, Drain]:
    parameters = job.parameters and job.parameters.at(column, UINT64)
    rest = replace(job, columns=job.columns - column, parameters=parameters)
    return src.at(column * job.src_stride), rest


def _halves(dst: Tensor, src: Tensor, job: Drain) -> list[Piece]:
    """What each vector core receives."""
    if dst.space is not Space.UB or not within("dual_dst_ctl", job.dual, 0, 2):
        return [(dst, src, job)]
    if job.rows % 2 if job.dual == 1 else job.columns % (2 * SIDE):
        rule = "`m_size` must be even" if job.dual == 1 else "`n_size` must be a multiple of 32"
        raise BadArgument(f"{rule} to divide the matrix between two vector cores")
    if job.dual == 1:
        first = second = replace(job, rows=job.rows // 2)
        rest = src.at(first.rows * SIDE)
    else:
        first = replace(job, columns=job.columns // 2)
        rest, second = _from_column(src, job, first.columns)
    return [(dst, src, replace(first, sub_block=0)), (dst, rest, replace(second, sub_block=1))]


def _merged_channels(kernel: Issuer, dst: Tensor, src: Tensor, job: Drain) -> list[Piece]:
    """8-bit NZ fractals are 32 columns wide, except that an odd 16 at the end stay narrow."""
    paired = job.columns // BLOCK * BLOCK
    if job.layout != CO2Layout.NZ or dst.dtype.size != 1 or paired in (0, job.columns):
        return [(dst, src, job)]
    tail = dst.at(paired // BLOCK * _nz_pitch(kernel, dst, job))
    return [(dst, src, replace(job, columns=paired)), (tail, *_from_column(src, job, paired))]


def _nz_pitch(kernel: Issuer, dst: Tensor, job: Drain) -> int:
    return job.dst_stride * (dst.dtype.size if kernel.profile is DAV_3510 else BLOCK)


def _destination(kernel: Issuer, dst: Tensor, job: Drain) -> tuple[Axes, str]:
    size = dst.dtype.size
    matrices, line = Axis(job.matrices, job.dst_matrix_stride * size), job.dst_stride * size
    if job.layout == CO2Layout.ROW_MAJOR:
        return (matrices, Axis(job.rows, line), Axis(job.columns, size)), "ND"
    if job.layout == CO2Layout.COLUMN_MAJOR:
        return (matrices, Axis(job.rows, size), Axis(job.columns, line)), "DN"
    width = BLOCK // size if job.splits_channels or size == 1 else SIDE
    width = min(width, job.columns)
    columns = Axis(job.columns, size, width, _nz_pitch(kernel, dst, job))
    return (matrices, Axis(job.rows, width * size), columns), "NZ"


def _operation(kernel: Issuer, dst: Tensor, src: Tensor, job: Drain) -> Fixpipe:
    name, newer = _mode_name(job.mode), kernel.profile is DAV_3510
    read = (
        Axis(job.matrices, job.src_matrix_stride * RESULT_ROW * (1 if newer else SIDE)),
        Axis(job.rows, job.src_row_stride * RESULT_ROW),
        Axis(job.columns, 4, SIDE, job.src_stride * RESULT_ROW),
    )
    written, form = _destination(kernel, dst, job)
    per_column = name.startswith("V")
    parameter = job.parameter & ALL_ONES if _scales(name) and not per_column else None
    mode = accumulation(kernel, Space.L0C, dst.dtype) if dst.space is Space.GM else None
    if mode and mode.dtype != dst.dtype.name:
        mode = None  # The mismatch has been reported.
    types = dst.dtype.name, src.dtype.name
    quantisation = parameter, per_column, not newer, not kernel.registers.field("keep_inf_nan")
    return _fixpipe_of(
        dst.space, *types, written, read, form, job.relu, *quantisation, mode, job.registers
    )


def set_fixpipe_nz2nd_flag(
    kernel: Issuer, nd_num: int, src_nd_stride: int, dst_nd_stride: int
) -> None:
    fields = (
        within("nd_num", nd_num, 0, U16),
        within("src_nd_stride", src_nd_stride, 0, U16),
        within("dst_nd_stride", dst_nd_stride, 0, U32),
    )
    set_cube_registers(kernel, fixpipe_matrices=pack(fields, *_MATRICES))


def set_fix_pipe_pre_quant_flag(kernel: Issuer, config: int) -> None:
    set_cube_registers(kernel, fixpipe_parameter=config & ALL_ONES)


def point_at_parameters(kernel: Issuer, address: int, clears_unit_flags: bool) -> None:
    set_cube_registers(kernel, fixpipe_parameters_at=address)
    if clears_unit_flags:
        kernel.with_kernel(lambda running: running.part(UnitFlags).clear())


def set_fix_pipe_config(kernel: Kernel, quant_pre: Tensor, is_unit_flag: bool) -> None:
    """Names the parameters in the fixpipe buffer. To clear the unit flags, a tensor in L0C does."""
    if quant_pre.space not in (Space.FIXBUF, Space.L0C):
        raise BadArgument(f"`quant_pre` is in {quant_pre.space.name}, not in the fixpipe buffer")
    point_at_parameters(kernel, quant_pre.address, is_unit_flag)
