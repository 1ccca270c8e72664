"""Printing a tensor, and filling one in GM."""

from __future__ import annotations

from emulator.library import whole_tensors
from emulator.library.forms.declaring import api, c_api, form
from emulator.library.forms.parameters import U32, U64, T, in_gm, local, pointer, scalar, structure
from emulator.library.kernel import Kernel
from emulator.library.tensor import Shape, ShapeInfo, Tensor
from emulator.machine.profiles import Space

_FILL = in_gm("dst"), U32("size"), scalar("value", deduces=True).optional(0)
api("InitOutput", form(whole_tensors.init_output, *_FILL, templates=(T,), direct=True))
FILL_GM = form(
    whole_tensors.init_global_memory,
    *(in_gm("dst").mutable, U64("size"), scalar("value", deduces=True)),
    templates=(T,),
    direct=True,
    effect="print",
)
api("InitGlobalMemory", FILL_GM)


def _dump(
    kernel: Kernel, tensor: Tensor, desc: int, dump_size: int, shape_info: Shape | None = None
) -> None:
    sizes = shape_info.sizes if shape_info else ()
    whole_tensors.dump_tensor(kernel, tensor, desc, dump_size, sizes)


def _dump_part(kernel: Kernel, tensor: Tensor, index: int, count_off: int, dump_size: int) -> None:
    per_unit = 8 * tensor.dtype.size // tensor.dtype.bits
    _dump(kernel, tensor.at(count_off // per_unit), index, dump_size)


_TENSORS, _WHAT = (local("tensor"), in_gm("tensor")), U32.each("desc dump_size")
_SHAPE = structure("shape_info", ShapeInfo).by_reference
api(
    "DumpTensor",
    form(_dump, local("tensor"), *_WHAT, structure("shape_info", Shape).optional(None), cpp=False),
    (
        form(_dump, each, *_WHAT, *more, python=False)
        for each in _TENSORS
        for more in ([], [_SHAPE])
    ),
    templates=(T,),
    direct=True,
    effect="print",
    py=True,
)
api(
    "DumpAccChkPoint",
    (form(_dump_part, each, *U32.each("index count_off dump_size")) for each in _TENSORS),
    templates=(T,),
    direct=True,
    effect="print",
    py=True,
)
_SPACES = {"": None, "_gm": Space.GM, "_ubuf": Space.UB, "_cbuf": Space.L0C, "_l1buf": Space.L1}
for _suffix, _space in _SPACES.items():
    _pointer = pointer("tensor", space=_space)
    c_api(
        f"asc_dump{_suffix}",
        form(_dump, _pointer, *_WHAT, templates=(T,), direct=True),
        effect="print",
    )
