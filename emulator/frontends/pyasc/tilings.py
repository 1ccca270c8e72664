"""The tiling structures of `asc.adv`."""

from __future__ import annotations

from typing import Any

from emulator.frontends.pyasc.structs import Field, Struct
from emulator.machine.dtypes import FLOAT32, INT32

_CUBE = """used_core_num m n k_a k_b single_core_m single_core_n single_core_k base_m base_n base_k
    depth_a1 depth_b1 step_m step_n is_bias trans_length iterate_order share_mode share_l1_size
    share_l0c_size share_ub_size step_k_a step_k_b depth_a_l1_cache_ub depth_b_l1_cache_ub db_l0a
    db_l0b db_l0c batch_num"""
LAYOUT_FIELDS = {
    matrix: [f"{matrix}_layout_info_{axis}" for axis in axes.split()]
    for matrix, axes in {"a": "b s n g d", "b": "b s n g d", "c": "b s1 n g s2"}.items()
}
_CUBE += "".join(f" {name}" for names in LAYOUT_FIELDS.values() for name in names)


def _struct(name: str, integers: str, default: int = 0, **others: Field) -> Any:
    fields = {field: Field(INT32, default) for field in integers.split()}
    return type(name, (Struct,), fields | others | {"__module__": __name__})


TCubeTiling = _struct("TCubeTiling", f"{_CUBE} batch_m batch_n single_batch_m single_batch_n")
MatmulApiStaticTiling = _struct("MatmulApiStaticTiling", f"{_CUBE} mx_type_para", -1)
RmsNormTiling = _struct(
    "RmsNormTiling",
    """b_length s_length h_length original_h_length main_bsh_length main_bs_length
    main_bs_length_align loop_round input_tail_pos tail_bsh_length tail_bs_length""",
    reciprocal_of_h_length=Field(FLOAT32, 0.0),
)
SoftmaxTiling = _struct(
    "SoftmaxTiling",
    """src_m src_k src_size out_max_m out_max_k out_max_size split_m split_k split_size reduce_m
    reduce_k reduce_size range_m tail_m tail_split_size tail_reduce_size""",
)
