"""What the C++ classes `Matmul` and `MatmulImpl` call."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any

from emulator.library.advanced.cube_service import EarlyReturn
from emulator.library.advanced.matmul import Matmul
from emulator.library.advanced.matmul_configs import MatmulConfig
from emulator.library.advanced.matmul_tiling import CUBE_FIELDS, shapes_of
from emulator.library.advanced.matmul_types import LayoutMode, MatmulType
from emulator.library.forms.declaring import form, internal
from emulator.library.forms.parameters import (
    BOOL,
    I32,
    U8,
    U32,
    U64,
    Parameter,
    R,
    T,
    U,
    dtype_of,
    handle,
)
from emulator.library.kernel import Kernel
from emulator.library.tensor import Tensor

_LAYOUTS = [LayoutMode[name] for name in "NONE BSNGD SBNGD BNGS1S2 NORMAL".split()]
"""In the order that C++ has."""


def _record(name: str, cpp: str) -> Parameter:
    return Parameter(name, f"const {cpp}&", "object")


def _view(name: str, element: str = T) -> Parameter:
    """A tensor in any memory."""
    return Parameter(name, f"const ascdbg::View<{element}>&", "tensor", element=element)


def _picked(record: dict[str, Any], names: Iterable[str]) -> dict[str, Any]:
    """The fields of a C++ struct, under the names that they have here."""
    lowered = {name.lower(): value for name, value in record.items()}
    return {name: lowered[key] for name in names if (key := name.replace("_", "")) in lowered}


def _new(kernel: Kernel, description: dict[str, Any], **dtypes: Any) -> Matmul:
    a, b, c = (
        MatmulType(dtype=dtypes[name], **kind | _renumbered(kind))
        for name, kind in zip("abc", description["kinds"], strict=True)
    )
    config = _picked(description["config"], MatmulConfig.__struct_fields__)
    matmul = Matmul(kernel, (a, b, c), MatmulConfig(**config), description["policy"])
    matmul.link.is_idle = not description["is_client"] and not kernel.is_cube
    return matmul


def _renumbered(kind: dict[str, Any]) -> dict[str, Any]:
    scales = kind["scale_format"]
    return {"layout": _LAYOUTS[kind["layout"]], "scale_format": None if scales < 0 else scales}


def _register(kernel: Kernel, matmul: Matmul, cube_only: bool) -> bool:
    """Whether the core goes on past the registration."""
    try:
        matmul.link.register(cube_only=cube_only)
    except EarlyReturn:
        return False
    return True


_MATMUL = handle("matmul")
_TYPES = dtype_of(T, "a"), dtype_of(U, "b"), dtype_of(R, "c")
internal(
    "NewMatmul",
    form(_new, _record("description", "Record"), templates=(*_TYPES, "class Record")),
    spelling="Matmul",
    returns="ascdbg::Handle",
    core="cube",
)
internal(
    "RegisterOnCube",
    form(lambda kernel, matmul: _register(kernel, matmul, True), _MATMUL, returns=BOOL),
    spelling="REGIST_MATMUL_OBJ",
)
internal(
    "RegisterClient",
    form(lambda kernel, matmul: _register(kernel, matmul, False), _MATMUL, returns=BOOL),
    spelling="REGIST_MATMUL_OBJ",
    core="vector",
)


def _method(names: str, lower: Callable[..., Any], *parameters: Parameter, **more: Any) -> None:
    """`lower` takes the object and the arguments, in order. Each name is the user's spelling."""
    elements = dict.fromkeys(each.element for each in parameters if each.holds == "tensor")
    more.setdefault("templates", tuple(elements))

    def call(kernel: Kernel, matmul: Matmul, **arguments: Any) -> Any:
        return lower(matmul, *(arguments[each.name] for each in parameters))

    for name in names.split():
        declared = form(call, _MATMUL, *parameters, direct=True, **more)
        internal(f"matmul::{name}", declared, spelling=name)


def _setter(field: str) -> Callable[[Matmul, Any], None]:
    return lambda matmul, value: setattr(matmul, field, value)


def _input(name: str) -> Callable[..., None]:
    return lambda matmul, *arguments: matmul.set_input(name, *arguments)


def _iterate_all(
    matmul: Matmul, c: Tensor, atomic: int, sequential: bool, sync: bool, later: bool, fake: bool
) -> None:
    if fake:
        matmul.link.carry_out([], sync, later)
    else:
        matmul.iterate_all(c, atomic, sequential=sequential, sync=sync, later=later)


def _iterate_batch(matmul: Matmul, c: Tensor, batch: dict[str, Any], atomic: int) -> None:
    counts, strides = tuple(batch.pop("counts")), tuple(batch.pop("strides"))
    matmul.iterate_batch(
        c, counts if batch.pop("is_counted") else None, atomic, strides=strides, **batch
    )


def _iterate_n_batch(matmul: Matmul, rounds: int, batch: dict[str, Any]) -> None:
    options = {"sequential": batch["sequential"], "strides": tuple(batch["strides"])}
    matmul.iterate_n_batch(rounds, tuple(batch["counts"]), sync=batch["sync"], **options)


_C, _ATOMIC, _BATCH = _view("c"), U8("atomic"), _record("batch", "Record")
_SEQUENTIAL, _SYNC, _ADDS = BOOL.each("sequential sync adds")
_IN_GM = {"templates": ("class Result",), "returns": "Result"}

_method(
    "Init",
    lambda matmul, tiling: matmul.init(shapes_of(_picked(tiling, CUBE_FIELDS.split()))),
    _record("tiling", "Record"),
    templates=("class Record",),
)
_method(
    "SetOrgShape",
    lambda matmul, *sizes: matmul.operands.set_org_shape(*sizes),
    *I32.each("m n k_a k_b k_c"),
)
_method("SetSingleShape SetTail", Matmul.set_tail, *I32.each("m n k"))
for _name in ("A", "B", "scaleA", "scaleB"):
    _method(
        f"SetTensor{_name.replace('s', 'S')}", _input(_name), _view("tensor"), BOOL("transposed")
    )
_method("SetBias", _input("bias"), _view("tensor"))
_method("SetSparseIndex", _input("index"), _view("tensor"))
_method("DisableBias ClearBias", lambda matmul: matmul.set_input("bias", None))
_method("SetQuantScalar", _setter("quantisation"), U64("scale"))
_method("SetQuantVector", _setter("quantisation"), _view("scales"))
_method("SetWorkspace", _setter("workspace"), _view("tensor"))
_method("SetBatchNum", lambda matmul, *both: setattr(matmul, "batches", both), *I32.each("a b"))
_method(
    "SetHF32",
    lambda matmul, enabled, mode: setattr(matmul, "hf32", mode if enabled else None),
    BOOL("enabled"),
    I32("mode"),
)
_method(
    "Iterate",
    lambda matmul, adds, sync: matmul.iterate(adds=adds, sync=sync),
    _ADDS,
    _SYNC,
    returns=BOOL,
)
_method(
    "Iterate",
    lambda matmul, adds, into: matmul.iterate(adds=adds, sync=True, into=into),
    _ADDS,
    _C,
    returns=BOOL,
)
_method("IterateAll", _iterate_all, _C, _ATOMIC, _SEQUENTIAL, _SYNC, *BOOL.each("later fake"))
_method("IterateBatch", _iterate_batch, _C, _BATCH, _ATOMIC, templates=(T, "class Record"))
_method("IterateNBatch", _iterate_n_batch, U32("rounds"), _BATCH, templates=("class Record",))
_method("GetBatchTensorC", Matmul.next_batch, U32("count"), **_IN_GM)
_method("GetBatchTensorC", Matmul.next_batch, U32("count"), _C)
for _tensors in ((_C,), (_C, _view("copy"))):
    _method(
        "GetTensorC AsyncGetTensorC",
        lambda matmul, atomic, sequential, *tensors: matmul.get_tensor_c(
            tensors, atomic, sequential=sequential
        ),
        _ATOMIC,
        _SEQUENTIAL,
        *_tensors,
    )
_method("GetTensorC", Matmul.next_in_workspace, _ATOMIC, **_IN_GM)
_method("WaitIterateAll WaitIterateBatch", lambda matmul: matmul.link.wait())
_method("End", Matmul.end)
