"""The cube's basic calls."""

from __future__ import annotations

from dataclasses import field, make_dataclass
from enum import IntEnum
from functools import partial
from typing import Any

from emulator.frontends.pyasc.api.copies import typed_setter
from emulator.frontends.pyasc.calls import api, params, unsupported
from emulator.library import aipp
from emulator.library.c_api import cube as c_cube
from emulator.library.cube import fixpipe, images, loads, mmad
from emulator.library.cube import params as structures
from emulator.library.kernel import Kernel
from emulator.library.tensor import Tensor


def _optional_tensor(arguments: tuple[Any, ...]) -> tuple[list[Tensor], tuple[Any, ...]]:
    """pyasc puts an optional tensor before the parameters, and the library after them."""
    has_one = bool(arguments) and isinstance(arguments[0], Tensor)
    return list(arguments[:has_one]), arguments[has_one:]


def _mmad(
    kernel: Kernel, dst: Tensor, fm: Tensor, filter: Tensor, *more: Any, **named: Any
) -> None:
    bias, more = _optional_tensor(more)
    named.update(zip(["bias"], bias, strict=False))
    mmad.mmad(kernel, dst, fm, filter, *more, **named)


def _fixpipe(kernel: Kernel, dst: Tensor, src: Tensor, *more: Any, **named: Any) -> None:
    workspace, more = _optional_tensor(more)
    named.update(zip(["cbuf_workspace"], workspace, strict=False))
    named.update(zip(["params", "config"], more, strict=False))
    if callable(named.get("config")):
        # Upstream's own default is the method `cfg_row_major`, not called.
        named["config"] = named["config"]()
    fixpipe.fixpipe(kernel, dst, src, **named)


def set_aipp_functions(kernel: Kernel, *args: Any, **named: Any) -> None:
    given = [
        *args,
        *(named[key] for key in ("src0", "src1", "input_format", "config") if key in named),
    ]
    aipp.set_aipp_functions(kernel, given[0], *given[-2:])


def _structure(name: str, fields: list[str], **defaults: Any) -> type:
    """A structure whose values nothing computes with."""
    made = make_dataclass(name, [(f, Any, field(default=defaults.get(f, 0))) for f in fields])
    return params(made)


def _numbered(count: int, *prefixes: str) -> list[str]:
    return [f"{prefix}{number}" for prefix in prefixes for number in range(count)]


_DTC = [*_numbered(3, "dtc_mean_ch", "dtc_min_ch", "dtc_var_ch"), "dtc_round_mode"]
_CSC = _numbered(3, *(f"csc_matrix_r{row}_c" for row in range(3)), "csc_bias_in_", "csc_bias_out_")
_AIPP_PARTS = "padding swap single_line dtc c_padding csc"
_INERT_STRUCTURES = (
    _structure("AippPaddingParams", ["padding_mode", *_numbered(4, "padding_value_ch")]),
    _structure("AippSwapParams", ["is_swap_rb", "is_swap_uv", "is_swap_ax"]),
    _structure("AippSingleLineParams", ["is_single_line_copy"]),
    _structure("AippDataTypeConvParams", _DTC, **dict.fromkeys(_numbered(3, "dtc_var_ch"), 1.0)),
    _structure("AippChannelPaddingParams", ["c_padding_mode", "c_padding_value"]),
    _structure("AippColorSpaceConvParams", ["is_enable_csc", *_CSC]),
    _structure("AippParams", ["dtype", *(f"{part}_params" for part in _AIPP_PARTS.split())]),
)

_STRUCTURES = """InitConstValueParams LoadData2DParams LoadData2DParamsV2 LoadData2dTransposeParams
    LoadData2dTransposeParamsV2 LoadData3DParamsV2 LoadData3DParamsV2Pro IsResetLoad3dConfig
    LoadDataRepeatParam MmadParams FixpipeConfig FixpipeParamsV220 FixpipeParamsArch3510
    Nz2NdParams Nz2DnParams DataCopyCO12DstParams LoadData2DMxParams"""
_AS_THEY_ARE: tuple[Any, ...] = (
    loads.load_data,
    loads.load_data_with_transpose,
    loads.load_data_with_sparse,
    loads.load_data_mx,
    loads.init_const_value,
    mmad.mmad_with_sparse,
    images.load_data_with_stride,
    images.set_fmatrix,
    images.set_load_data_boundary,
    images.set_load_data_repeat,
    mmad.set_hf32_mode,
    mmad.set_hf32_trans_mode,
    mmad.set_mm_layout_transform,
    fixpipe.set_fix_pipe_config,
    fixpipe.set_fix_pipe_pre_quant_flag,
    fixpipe.set_fixpipe_nz2nd_flag,
    set_aipp_functions,
)
_LACKING = {
    "load_image_to_local": "preprocess the image on the host, and use `data_copy`",
    "LoadImageToLocalParams": "preprocess the image on the host, and use `data_copy`",
    "LoadData3DParamsV1": "dav-2201 and dav-3510 take `LoadData3DParamsV2`",
}

EXPORTS = {
    "asc": {
        **{name: params(getattr(structures, name)) for name in _STRUCTURES.split()},
        **{name: getattr(structures, name) for name in ("CO2Layout", "FmatrixMode", "QuantModes")},
        **{structure.__name__: structure for structure in _INERT_STRUCTURES},
        **{function.__name__: api(function) for function in _AS_THEY_ARE},
        **{name: unsupported(name, help) for name, help in _LACKING.items()},
        "AippInputFormat": IntEnum("AippInputFormat", aipp.INPUT_FORMATS),
        "mmad": api(_mmad, "mmad"),
        "mmad_mx": api(partial(_mmad, variant="mx"), "mmad_mx"),
        "fixpipe": api(_fixpipe, "fixpipe"),
        "set_load_data_padding_value": typed_setter(
            images.set_load_data_padding_value, "set_load_data_padding_value"
        ),
    },
    "asc.c_api": {
        "QuantMode_t": structures.QuantModes,
        "asc_fill_value_config": params(c_cube.FillConfig),
    },
}
