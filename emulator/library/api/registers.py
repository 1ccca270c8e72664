"""Initialisation, DMA atomics, masks and CTRL."""

from __future__ import annotations

from functools import partial

from emulator.library import state
from emulator.library.enums import AtomicDtype, AtomicOp, MaskMode
from emulator.library.forms.declaring import api, builtin, c_api, form
from emulator.library.forms.parameters import BOOL, I8, I32, I64, U16, U64, choice, dtype_of
from emulator.library.forms.types import BEFORE_3510, EVERYWHERE, ON_3510, having
from emulator.library.issuer import Issuer
from emulator.machine.dtypes import INT64, dtype_named
from emulator.machine.profiles import PROFILES
from emulator.machine.registers import ALL_ONES

api(
    "InitSocState",
    form(partial(state.initialise, whole_soc=True)),
    py=True,
    on=EVERYWHERE - {"dav-3002", "dav-1001"},
)
c_api("asc_init", form(state.initialise))

_ATOMICS = frozenset(name for name, profile in PROFILES.items() if profile.dma_atomic_types)
_C_TYPES = {"float": "float32", "bfloat": "bfloat16", "int": "int32"}
_C_TYPES |= {name: name for name in ("float16", "int32", "int16", "int8")}
for _function in ("add", "max", "min"):
    _set = partial(state.set_dma_atomic, function=_function)
    _on = _ATOMICS if _function == "add" else having("dma_min_max")
    api(f"SetAtomic{_function.title()}", form(_set, templates=(dtype_of(),)), py=True, on=_on)
    for _suffix, _type in _C_TYPES.items():
        _typed = form(partial(_set, dtype=dtype_named(_type)))
        c_api(f"asc_set_atomic_{_function}_{_suffix}", _typed, on=_on)
_SET_TYPE = form(state.set_atomic_type, templates=(dtype_of(),))
api("SetAtomicType", _SET_TYPE, py=True, on=_ATOMICS - {"dav-1001"})

_DISABLE = form(state.disable_dma_atomic, on=_ATOMICS)
api("SetAtomicNone", _DISABLE, py=True)
api("DisableDmaAtomic", _DISABLE, py=True)
c_api("asc_set_atomic_none", _DISABLE)
c_api("asc_disable_dma_atomic", _DISABLE)

_STORE_ATOMIC = choice("atomic_type", AtomicDtype), choice("atomic_op", AtomicOp)
api("SetStoreAtomicConfig", form(state.set_store_atomic_config, templates=_STORE_ATOMIC), py=True)
_FIELDS = form(state.get_store_atomic_config, U16("type").output, U16("op").output)
api("GetStoreAtomicConfig", _FIELDS, py=True)
c_api(
    "asc_get_store_atomic_config",
    form(
        lambda kernel: kernel.registers.store_atomic,
        choice("config", None, "asc_store_atomic_config").output,
        python=False,
    ),
    _FIELDS.but(cpp=False),
)
_WRITE_FIELDS = form(state.write_store_atomic, U16("type"), U16("op"))
c_api("asc_set_store_atomic_config_v1", _WRITE_FIELDS, on=BEFORE_3510)
c_api("asc_set_store_atomic_config_v2", _WRITE_FIELDS, on=ON_3510)

for _name, _mode in (("Count", MaskMode.COUNTER), ("Norm", MaskMode.NORMAL)):
    _set_mode = form(partial(state.set_mask_mode, mode=_mode))
    api(f"SetMask{_name}", _set_mode, py=True)
    c_api(f"asc_set_mask_{_name.lower()}", _set_mode)
api("ResetMask", form(partial(state.write_mask, high=ALL_ONES, low=ALL_ONES)), py=True)
_WORDS = U64("high"), U64("low")
_MASK_MODE = choice("mode", MaskMode).optional(MaskMode.NORMAL)
api(
    "SetVectorMask",
    form(state.write_mask, *_WORDS, templates=(dtype_of().ignored, _MASK_MODE.ignored)),
    form(state.set_mask_length, I32("length"), templates=(dtype_of(), _MASK_MODE)),
    py=True,
)
c_api("asc_set_vector_mask", form(state.write_mask, *_WORDS))

_CTRL, _BITS = having("c_api"), (I8("start_bit"), I8("end_bit"))
_SET_BITS = form(state.set_ctrl_spr, I64("value"), templates=_BITS, python=(*_BITS, I64("value")))
api("SetCtrlSpr", _SET_BITS, py=True, on=_CTRL)
api("GetCtrlSpr", form(state.get_ctrl_spr, templates=_BITS, returns=I64), py=True, on=_CTRL)
api("ResetCtrlSpr", form(state.reset_ctrl_spr, templates=_BITS), on=_CTRL)


def _set_ctrl(kernel: Issuer, config: int) -> None:
    kernel.set_registers(ctrl=config & ALL_ONES)


for _declare, _prefix in ((c_api, "asc_"), (builtin, "")):
    _declare(
        f"{_prefix}get_ctrl", form(lambda kernel: INT64.wrap(kernel.registers.ctrl), returns=I64)
    )
    _declare(f"{_prefix}set_ctrl", form(_set_ctrl, U64("config")))

_SATURATION = choice("saturation_mode", None, "asc_saturation_mode")
_STRATEGY, _ENABLE = choice("strategy", None, "asc_override_strategy"), BOOL("enable_sat")
_GET_STRATEGY = form(state.get_saturation_strategy, returns=_STRATEGY.cpp)
_GET_FLAG = form(state.get_saturation_flag, returns=BOOL)
c_api("asc_set_saturation_flag", form(state.set_saturation_flag, _SATURATION, _ENABLE))
c_api("asc_get_saturation_flag", _GET_FLAG.but(parameters=(_SATURATION,)))
c_api("asc_set_saturation_strategy", form(state.set_saturation_strategy, _STRATEGY), on=ON_3510)
c_api("asc_get_saturation_strategy", _GET_STRATEGY)
api(
    "SetSaturationFlag",
    form(state.set_saturation_flag, _ENABLE, templates=(_SATURATION,)),
    on=_CTRL,
)
api("GetSaturationFlag", _GET_FLAG.but(templates=(_SATURATION,)), on=_CTRL)
api(
    "SetSaturationStrategy", form(state.set_saturation_strategy, templates=(_STRATEGY,)), on=ON_3510
)
api("GetSaturationStrategy", _GET_STRATEGY, on=_CTRL)
