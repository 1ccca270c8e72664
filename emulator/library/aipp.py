"""AIPP, the image preprocessor. Its setup is kept; the load that would use it is not supported."""

from __future__ import annotations

from emulator.library.kernel import Kernel
from emulator.library.refusals import BadArgument
from emulator.library.tensor import Tensor
from emulator.machine.profiles import Space

INPUT_FORMATS = {"YUV420SP_U8": 0, "XRGB8888_U8": 1, "RGB888_U8": 4, "YUV400_U8": 9}


def set_aipp_functions(kernel: Kernel, image: Tensor, input_format: int, config: object) -> None:
    if image.space is not Space.GM:
        raise BadArgument(f"the image is in {image.space.name}, and must be in GM")
    if input_format not in INPUT_FORMATS.values():
        raise BadArgument(f"{input_format} is no input format", f"use {', '.join(INPUT_FORMATS)}")
    kernel.set_registers(aipp_input_format=int(input_format))
    kernel.note("aipp", "config", repr(config))
