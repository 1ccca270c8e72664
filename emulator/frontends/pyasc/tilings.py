"""The tiling structures of `asc.adv`."""

from __future__ import annotations

from typing import Any

from emulator.frontends.pyasc.structs import Field, Struct
from emulator.library.advanced.matmul_tiling import CUBE_FIELDS
from emulator.machine.dtypes import FLOAT32, INT32


def _struct(name: str, integers: str, default: int = 0, **others: Field) -> Any:
    fields = {field: Field(INT32, default) for field in integers.split()}
    return type(name, (Struct,), fields | others | {"__module__": __name__})


TCubeTiling = _struct("TCubeTiling", f"{CUBE_FIELDS} batch_m batch_n single_batch_m single_batch_n")
MatmulApiStaticTiling = _struct("MatmulApiStaticTiling", f"{CUBE_FIELDS} mx_type_para", -1)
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
