"""Matmul's tiling on the host. Setters return 0 for success, as the vendor's do."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from enum import IntEnum
from types import SimpleNamespace as Namespace
from typing import Any

from emulator.library.advanced.matmul_types import Axes, Shapes
from emulator.library.advanced.tiling import FREE, Axis, Request, Tiling, search
from emulator.machine.products import Product
from emulator.machine.profiles import Space

CUBE_FIELDS = """used_core_num m n k_a k_b single_core_m single_core_n single_core_k base_m base_n
    base_k depth_a1 depth_b1 step_m step_n is_bias trans_length iterate_order share_mode
    share_l1_size share_l0c_size share_ub_size step_k_a step_k_b depth_a_l1_cache_ub
    depth_b_l1_cache_ub db_l0a db_l0b db_l0c batch_num"""
LAYOUT_FIELDS = {
    matrix: [f"{matrix}_layout_info_{axis}" for axis in axes.split()]
    for matrix, axes in {"a": "b s n g d", "b": "b s n g d", "c": "b s1 n g s2"}.items()
}
CUBE_FIELDS += "".join(f" {name}" for names in LAYOUT_FIELDS.values() for name in names)

TPosition = IntEnum(
    "TPosition", "GM A1 A2 B1 B2 C1 C2 CO1 CO2 VECIN VECOUT VECCALC LCM SPM SHM TSCM MAX", start=0
)
CubeFormat = IntEnum(
    "CubeFormat", "ND NZ ZN ZZ NN ND_ALIGN SCALAR VECTOR ROW_MAJOR COLUMN_MAJOR", start=0
)
DequantType = IntEnum("DequantType", "SCALAR TENSOR", start=0)
MatrixMadType = IntEnum("MatrixMadType", "NORMAL HF32 MXMODE", start=0)
MatrixTraverse = IntEnum("MatrixTraverse", "NOSET FIRSTM FIRSTN", start=0)
ScheduleType = IntEnum("ScheduleType", "INNER_PRODUCT OUTER_PRODUCT", start=0)

_TYPES = """FLOAT FLOAT16 INT8 INT16 UINT8 UINT16 INT64 INT32 UINT64 UINT32 BOOL STRING DOUBLE
    COMPLEX64 COMPLEX128 QINT16 QINT32 QINT8 QUINT8 QUINT16 STRING_REF DUAL BF16 VARIANT INT4
    UNDEFINED UINT1 INT2 BFLOAT16 MAX"""
DataType = IntEnum("DataType", [f"DT_{name}" for name in _TYPES.split()], start=0)  # type: ignore[misc]
_INPUT_SIZES = {"DT_FLOAT": 4, "DT_FLOAT16": 2, "DT_BF16": 2, "DT_BFLOAT16": 2}
_L1 = (TPosition.A1, TPosition.B1, TPosition.TSCM)


def shapes_of(fields: Mapping[str, Any]) -> Shapes:
    axes = tuple(Axes(*(fields[name] for name in names)) for names in LAYOUT_FIELDS.values())
    return Shapes(*(fields[name] for name in Shapes._fields[:-1]), axes)  # type: ignore[call-arg]


@dataclass
class MatmulConfigParams:
    mm_config_type: int = 1
    enable_l1_cache_ub: bool = False
    schedule_type: int = ScheduleType.INNER_PRODUCT
    traverse: int = MatrixTraverse.NOSET
    en_vec_nd2nz: bool = False


def _tuning(self: object, *args: Any, **kwargs: Any) -> int:
    """The setting cannot make a tiling invalid, and speed is not modelled."""
    return 0


def _silent_tuning(self: object, *args: Any, **kwargs: Any) -> None:
    """The same, for the setters that return no status."""


class MatmulApiTiling:
    def __init__(self, product: Product) -> None:
        self._profile, self._request = product.profile, Request()
        self._fields = dict.fromkeys(("step_m", "step_n", "step_k_a", "step_k_b", "db_l0c"), 1)
        self._fields |= dict.fromkeys(("depth_a1", "depth_b1", "db_l0a", "db_l0b"), 1)
        self._found: Tiling | None = None

    set_bias_type = set_dequant_type = set_double_buffer = _tuning
    set_matmul_config_params = _silent_tuning

    def _ask(self, name: str, *values: int) -> int:
        request = self._request
        axes: tuple[Axis, ...] = request.m, request.n, request.k
        for axis, value in zip(axes, values, strict=True):
            setattr(axis, name, int(value))
        return 0

    def set_a_type(self, pos: int, type: int, data_type: Any, is_trans: bool = False) -> int:
        """C++ numbers the types differently, and so gives a name."""
        name = data_type if isinstance(data_type, str) else DataType(data_type).name
        self._request.input_size, self._request.m.is_whole = _INPUT_SIZES.get(name, 1), pos in _L1
        return 0

    def set_b_type(self, pos: int, type: int, data_type: Any, is_trans: bool = False) -> int:
        self._request.n.is_whole = pos in _L1
        return 0

    def set_c_type(self, pos: int, type: int, data_type: Any) -> int:
        self._request.c_in_ub = TPosition.VECIN <= pos <= TPosition.LCM
        return 0

    def set_mad_type(self, mad_type: int) -> int:
        self._request.has_scales = mad_type == MatrixMadType.MXMODE
        return 0

    def enable_bias(self, is_bias_in: bool = False) -> int:
        self._fields["is_bias"] = int(is_bias_in)
        return 0

    def set_shape(self, m: int, n: int, k: int) -> int:
        return self._ask("size", m, n, k)

    def set_org_shape(
        self,
        org_m_in: int,
        org_n_in: int,
        org_ka_in: int = FREE,
        org_kb_in: int = FREE,
        org_k_in: int = FREE,
    ) -> int:
        k_a = max(org_ka_in, org_k_in)
        k_b = k_a if org_kb_in == FREE else org_kb_in
        self._fields |= {"m": org_m_in, "n": org_n_in, "k_a": k_a, "k_b": k_b}
        return 0

    def set_fix_split(self, base_m_in: int = -1, base_n_in: int = -1, base_k_in: int = -1) -> int:
        return self._ask("base", base_m_in, base_n_in, base_k_in)

    def set_split_range(
        self,
        max_base_m: int = FREE,
        max_base_n: int = FREE,
        max_base_k: int = FREE,
        min_base_m: int = FREE,
        min_base_n: int = FREE,
        min_base_k: int = FREE,
    ) -> int:
        self._ask("most_base", max_base_m, max_base_n, max_base_k)
        return self._ask("least_base", min_base_m, min_base_n, min_base_k)

    def set_buffer_space(
        self, l1_size: int = FREE, l0_c_size: int = FREE, ub_size: int = FREE, bt_size: int = FREE
    ) -> int:
        self._request.l0c_size = l0_c_size
        return 0

    def set_traverse(self, traverse: int) -> int:
        self._fields["iterate_order"] = int(traverse == MatrixTraverse.FIRSTN)
        return 0

    def _set_layout(self, matrix: str, *sizes: int) -> int:
        self._fields.update(zip(LAYOUT_FIELDS[matrix], sizes, strict=True))
        return 0

    def set_a_layout(self, b: int, s: int, n: int, g: int, d: int) -> int:
        return self._set_layout("a", b, s, n, g, d)

    def set_b_layout(self, b: int, s: int, n: int, g: int, d: int) -> int:
        return self._set_layout("b", b, s, n, g, d)

    def set_c_layout(self, b: int, s: int, n: int, g: int, d: int) -> int:
        return self._set_layout("c", b, s, n, g, d)

    def set_batch_num(self, batch: int) -> int:
        self._fields["batch_num"] = batch
        return 0

    def set_batch_info_for_normal(self, batch_a: int, batch_b: int, m: int, n: int, k: int) -> int:
        self.set_a_layout(batch_a, m, 1, 1, k)
        self.set_b_layout(batch_b, k, 1, 1, n)
        self.set_c_layout(max(batch_a, batch_b), m, 1, 1, n)
        return self.set_batch_num(max(batch_a, batch_b))

    def get_tiling(self, tiling: Any) -> int:
        request, fields = self._request, self._fields
        for axis, name in ((request.m, "m"), (request.n, "n"), (request.k, "k_a")):
            if axis.size == FREE:
                axis.size = fields.get(name, FREE)
        if fields.get("batch_num"):
            request.cores = 1  # The matrices of a batch are never split.
        profile = self._profile
        found = self._found = search(request, profile)
        if found is None:
            return -1
        values = {"m": request.m.size, "n": request.n.size, "k_a": request.k.size}
        values |= {"k_b": request.k.size, "used_core_num": found.used_cores}
        values |= {"share_l1_size": profile.usable(Space.L1)}
        values |= {"share_l0c_size": profile.usable(Space.L0C)}
        for side, single, base in zip("mnk", found.single, found.base, strict=True):
            values |= {f"single_core_{side}": single, f"base_{side}": base}
        for name, value in (values | fields).items():
            setattr(tiling, name, value)
        return 0

    def get_base_m(self) -> int:
        return self._found.base[0] if self._found else self._request.m.base

    def get_base_n(self) -> int:
        return self._found.base[1] if self._found else self._request.n.base

    def get_base_k(self) -> int:
        return self._found.base[2] if self._found else self._request.k.base


class BatchMatmulTiling(MatmulApiTiling):
    def get_core_num(self) -> tuple[int, ...] | None:
        """The cores in all, along M and N, and along the batches of each: it never splits."""
        return (1,) * 5 if self._found else None


class MultiCoreMatmulTiling(MatmulApiTiling):
    def __init__(self, product: Product) -> None:
        super().__init__(product)
        self.set_dim(product.vector_cores)

    def enable_multi_core_split_k(self, flag: bool) -> None:
        self._request.splits_k = bool(flag)

    def get_core_num(self) -> tuple[int, ...] | None:
        """The cores in all, along M and along N."""
        if not self._found:
            return None
        single, request = self._found.single, self._request
        return self._found.used_cores, request.m.parts(single[0]), request.n.parts(single[1])

    def set_dim(self, dim: int) -> int:
        self._request.cores = int(dim)
        return 0

    def set_single_shape(
        self, single_m_in: int = FREE, single_n_in: int = FREE, single_k_in: int = FREE
    ) -> int:
        return self._ask("single", single_m_in, single_n_in, single_k_in)

    def get_single_shape(self) -> tuple[int, ...] | None:
        return self._found.single if self._found else None

    def set_align_split(self, align_m: int, align_n: int, align_k: int) -> int:
        return self._ask("alignment", align_m, align_n, align_k)

    def set_single_range(
        self,
        max_m: int = FREE,
        max_n: int = FREE,
        max_k: int = FREE,
        min_m: int = FREE,
        min_n: int = FREE,
        min_k: int = FREE,
    ) -> int:
        self._ask("most_single", max_m, max_n, max_k)
        return self._ask("least_single", min_m, min_n, min_k)


_KINDS = MatmulApiTiling, BatchMatmulTiling, MultiCoreMatmulTiling


def replay(product: Product, calls: str) -> list[int]:
    """For C++, whose classes only note their calls: a class's name, then a setter on each line.
    Gives the status of `get_tiling`, the cores along M and N, and the fields in C++'s order."""
    name, *lines = calls.splitlines()
    maker, tiling = next(kind for kind in _KINDS if kind.__name__ == name)(product), Namespace()
    for setter, *words in map(str.split, lines):
        getattr(maker, setter)(*(word if word.isidentifier() else int(word) for word in words))
    status = maker.get_tiling(tiling)
    cores = maker.get_core_num() if isinstance(maker, MultiCoreMatmulTiling) else None
    names = sorted(CUBE_FIELDS.split(), key=lambda name: name == "batch_num")
    return [status, *(cores or (1, 1, 1))[1:], *(vars(tiling).get(name, 0) for name in names)]
