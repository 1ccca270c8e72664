"""MatmulConfig and the functions that make one. Most of its fields only tune speed."""

from __future__ import annotations

from collections.abc import Callable
from enum import IntEnum
from typing import Any

from msgspec import defstruct, structs

from emulator.library.structure import Structure

BatchMode = IntEnum(
    "BatchMode", "NONE BATCH_LESS_THAN_L1 BATCH_LARGE_THAN_L1 SINGLE_LARGE_THAN_L1", start=0
)
MatmulConfigMode = IntEnum(
    "MatmulConfigMode", "CONFIG_NORM CONFIG_MDL CONFIG_SPECIALMDL CONFIG_IBSHARE"
)


class IterateMode(IntEnum):
    ITERATE_MODE_NORMAL = 1
    ITERATE_MODE_ALL = 2
    ITERATE_MODE_BATCH = 4
    ITERATE_MODE_N_BATCH = 8
    ITERATE_MODE_DEFAULT = 255


def _record(name: str, fields: str) -> Any:
    """`fields` lists names, in order, each with `=default` unless that is 0."""
    pairs = (word.partition("=") for word in fields.split())
    members = [(key, int, int(default or 0)) for key, _, default in pairs]
    return defstruct(name, members, bases=(Structure,))


_SINGLE = "single_core_m single_core_n single_core_k"
_BASIC = "basic_m basic_n basic_k"

MatmulConfig = _record(
    "MatmulConfig",
    f"""do_norm=1 do_basic_block do_multi_data_load {_BASIC} intrinsics_check is_n_batch
    en_vec_nd2nz do_special_basic_block do_mte2_preload {_SINGLE} step_m step_n base_mn
    single_core_mn en_unit_flag=1 is_per_tensor has_anti_quant_offset do_ib_share_norm
    do_special_mdl enable_init=1 batch_mode=1 enable_end=1 enable_get_tensor_c=1
    enable_set_org_shape=1 enable_set_bias=1 enable_set_tail=1 enable_quant_vector=1
    enable_set_define_data=1 iterate_mode=255 enable_reuse=1 enable_ub_reuse enable_l1_cache_ub
    intra_block_part_sum iterate_order=2 schedule_type enable_double_cache is_bias_batch=1
    enable_static_pad_zeros is_partial_output enable_mix_dual_master is_a2b2_shared
    is_enable_channel_split enable_kdim_reorder_load is_co1_shared shared_co1_buffer_size=65536
    batch_out_mode enable_relu decomp_mode""",
)
MatmulShapeParams = _record("MatmulShapeParams", f"{_SINGLE} {_BASIC}")
MatmulQuantParams = _record("MatmulQuantParams", "is_per_tensor has_anti_quant_offset")
MatmulBatchParams = _record("MatmulBatchParams", "is_b_batch batch_mode=1 is_bias_batch")
MatmulFuncParams = _record(
    "MatmulFuncParams",
    """intrinsics_limit en_vec_nd2_nz enable_double_cache enable_l1_cache do_mte2_pre_load
    iterate_order schedule_type enable_reuse=1 enable_ub_reuse is_partial_output is_a2_b2_shared
    is_enable_channel_split enable_kdim_reorder_load""",
)

_FIELD_OF = {
    "batch_loop": "is_n_batch",
    "bmm_mode": "batch_mode",
    "do_mte2_pre_load": "do_mte2_preload",
    "en_vec_nd2_nz": "en_vec_nd2nz",
    "enable_l1_cache": "enable_l1_cache_ub",
    "intrinsics_limit": "intrinsics_check",
    "is_a2_b2_shared": "is_a2b2_shared",
    "is_b_batch": "is_n_batch",
    "is_double_cache": "enable_double_cache",
    "is_msg_reuse": "enable_reuse",
    "is_vec_nd2_nz": "en_vec_nd2nz",
}


def _config_of(*records: Any) -> Any:
    values = (item for record in records for item in structs.asdict(record).items())
    return MatmulConfig(**{_FIELD_OF.get(name, name): int(value) for name, value in values})


def _maker(name: str, parameters: str) -> Callable[..., Any]:
    arguments = _record(name, parameters)
    return lambda *args, **kwargs: _config_of(arguments(*args, **kwargs))


_FIRST = "intrinsics_limit batch_loop"
_MDL = "is_vec_nd2_nz is_per_tensor has_anti_quant_offset"

get_basic_config = _maker("get_basic_config", f"{_BASIC} {_FIRST} bmm_mode=1")
get_special_basic_config = _maker(
    "get_special_basic_config", f"{_BASIC} {_SINGLE} step_m step_n {_FIRST} bmm_mode=1"
)
get_normal_config = _maker(
    "get_normal_config",
    f"{_FIRST} is_vec_nd2_nz bmm_mode=1 is_msg_reuse=1 iterate_order schedule_type en_unit_flag=1",
)
get_ib_share_norm_config = _maker(
    "get_ib_share_norm_config", f"{_FIRST} is_vec_nd2_nz bmm_mode=1 is_double_cache en_unit_flag=1"
)
get_mdl_config = _maker(
    "get_mdl_config",
    f"""{_FIRST} do_mte2_preload {_MDL} en_unit_flag is_msg_reuse=1 enable_ub_reuse=1
    enable_l1_cache_ub enable_mix_dual_master enable_kdim_reorder_load""",
)
get_special_mdl_config = _maker("get_special_mdl_config", f"{_FIRST} do_mte2_pre_load {_MDL}")


def get_mm_config(*args: Any, **kwargs: Any) -> Any:
    return _config_of(*(part for part in (*args, *kwargs.values()) if not isinstance(part, int)))


def static_tiling(config: Any) -> dict[str, int]:
    """The fields of the tiling that a configuration's constant shapes amount to."""
    m, n, k = (getattr(config, name) for name in _SINGLE.split())
    kept = f"{_SINGLE} step_m step_n iterate_order".split()
    return {
        **{name: getattr(config, name) for name in kept},
        **{f"base_{axis}": getattr(config, f"basic_{axis}") for axis in "mnk"},
        "m": m,
        "n": n,
        "k_a": k,
        "k_b": k,
        "is_bias": config.enable_set_bias,
    }
