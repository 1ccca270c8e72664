"""DataCopy, by the type of its third argument."""

from __future__ import annotations

from typing import Any

from emulator.library.copies import arrays, nz, slices
from emulator.library.copies.blocks import copy_blocks, copy_elements
from emulator.library.copies.params import (
    DataCopyParams,
    Dn2NzParams,
    Nd2NzParams,
    NdDmaParams,
    Nz2NdParamsFull,
)
from emulator.library.cube import fixpipe
from emulator.library.cube.params import DataCopyCO12DstParams
from emulator.library.kernel import Kernel
from emulator.library.refusals import BadArgument
from emulator.library.tensor import Tensor


def data_copy(kernel: Kernel, dst: Tensor, src: Tensor, how: Any, *more: Any, **named: Any) -> None:
    """`how` is a count of elements, a parameter structure, or the destination's slices."""
    if isinstance(how, int):  # Quicker than a class pattern, and the commonest call of all.
        return copy_elements(kernel, dst, src, how)
    match how:
        case DataCopyParams():
            copy_blocks(kernel, dst, src, how, *more, **named)
        case Nd2NzParams():
            nz.nd_to_nz(kernel, dst, src, how, *more, **named)
        case Dn2NzParams():
            nz.dn_to_nz(kernel, dst, src, how, *more, **named)
        case Nz2NdParamsFull():
            nz.nz_to_nd(kernel, dst, src, how)
        case NdDmaParams():
            arrays.copy_array(kernel, dst, src, how, *more, **named)
        case DataCopyCO12DstParams():
            fixpipe.data_copy(kernel, dst, src, how)
        case list() | tuple():
            slices.copy_slices(kernel, dst, src, how, *more, **named)
        case _:
            raise BadArgument(
                f"a copy cannot be described by a {type(how).__name__}",
                "give a whole number of elements, or a structure such as DataCopyParams",
            )
