"""The structures and enumerations of the cube's calls."""

from __future__ import annotations

from emulator.frontends.pyasc.calls import params, unsupported
from emulator.library import aipp
from emulator.library.cube import params as structures
from emulator.library.cube.c_calls import FillConfig

_STRUCTURES = """InitConstValueParams LoadData2DParams LoadData2DParamsV2 LoadData2dTransposeParams
    LoadData2dTransposeParamsV2 LoadData3DParamsV2 LoadData3DParamsV2Pro IsResetLoad3dConfig
    LoadDataRepeatParam MmadParams FixpipeConfig FixpipeParamsV220 FixpipeParamsArch3510
    Nz2NdParams Nz2DnParams DataCopyCO12DstParams LoadData2DMxParams"""
_LACKING = {
    "load_image_to_local": "preprocess the image on the host, and use `data_copy`",
    "LoadImageToLocalParams": "preprocess the image on the host, and use `data_copy`",
    "LoadData3DParamsV1": "dav-2201 and dav-3510 take `LoadData3DParamsV2`",
}

EXPORTS = {
    "asc": {
        **{name: params(getattr(structures, name)) for name in _STRUCTURES.split()},
        **{name: getattr(structures, name) for name in ("CO2Layout", "FmatrixMode", "QuantModes")},
        **{structure.__name__: params(structure) for structure in aipp.STRUCTURES},
        **{name: unsupported(name, help) for name, help in _LACKING.items()},
        "AippInputFormat": aipp.AippInputFormat,
    },
    "asc.c_api": {
        "QuantMode_t": structures.QuantModes,
        "asc_fill_value_config": params(FillConfig),
    },
}
