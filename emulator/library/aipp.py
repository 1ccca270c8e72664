"""AIPP, the image preprocessor. Its setup is kept; the load that would use it is not supported."""

from __future__ import annotations

from enum import IntEnum
from typing import Any

from msgspec import defstruct

from emulator.library.kernel import Kernel
from emulator.library.refusals import BadArgument
from emulator.library.structure import Structure
from emulator.library.tensor import Tensor


class AippInputFormat(IntEnum):
    YUV420SP_U8 = 0
    XRGB8888_U8 = 1
    RGB888_U8 = 4
    YUV400_U8 = 9


def _structure(name: str, fields: list[str], **defaults: Any) -> type:
    """A structure whose values nothing computes with."""
    return defstruct(name, [(f, Any, defaults.get(f, 0)) for f in fields], bases=(Structure,))


def _numbered(count: int, *prefixes: str) -> list[str]:
    return [f"{prefix}{number}" for prefix in prefixes for number in range(count)]


_DTC = [*_numbered(3, "dtc_mean_ch", "dtc_min_ch", "dtc_var_ch"), "dtc_round_mode"]
_CSC = _numbered(3, *(f"csc_matrix_r{row}_c" for row in range(3)), "csc_bias_in_", "csc_bias_out_")
_PARTS = "padding swap single_line dtc c_padding csc"
AippParams = _structure("AippParams", ["dtype", *(f"{part}_params" for part in _PARTS.split())])
STRUCTURES = (
    AippParams,
    _structure("AippPaddingParams", ["padding_mode", *_numbered(4, "padding_value_ch")]),
    _structure("AippSwapParams", ["is_swap_rb", "is_swap_uv", "is_swap_ax"]),
    _structure("AippSingleLineParams", ["is_single_line_copy"]),
    _structure("AippDataTypeConvParams", _DTC, **dict.fromkeys(_numbered(3, "dtc_var_ch"), 1.0)),
    _structure("AippChannelPaddingParams", ["c_padding_mode", "c_padding_value"]),
    _structure("AippColorSpaceConvParams", ["is_enable_csc", *_CSC]),
)


def set_aipp_functions(kernel: Kernel, src0: Tensor, input_format: int, config: object) -> None:
    if input_format not in list(AippInputFormat):
        formats = ", ".join(AippInputFormat.__members__)
        raise BadArgument(f"{input_format} is no input format", f"use {formats}")
    kernel.set_registers(aipp_input_format=int(input_format))
    kernel.note("aipp", "config", repr(config))
