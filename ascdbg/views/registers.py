"""The focused core's registers, field by field."""

from __future__ import annotations

from ascdbg.debugger.debugger import Debugger
from ascdbg.debugger.values import number
from ascdbg.views.rows import BUSY, CHANGED, HEADING, QUIET, Part, Row, row
from emulator.machine.profiles import DAV_3510, Profile
from emulator.machine.registers import (
    ALL_ONES,
    ATOMIC_OPS,
    ATOMIC_TYPES,
    CTRL_FIELDS,
    Registers,
)

_STORE_TYPES_3510 = {
    1: "int32",
    4: "float16",
    5: "float32",
    7: "bfloat16",
    9: "int16",
    10: "int8",
}
_NAME_WIDTH = 17


def registers(debugger: Debugger) -> list[Row]:
    """The registers, field by field. `*` marks what changed since the previous stop. At a stop on
    an instruction, the values that it was issued with stand beside the current ones."""
    earlier = _earlier(debugger)
    core, profile = debugger.settle().core(debugger.core), debugger.launch.profile
    subject = debugger.viewpoint.subject
    settings = [core.registers, earlier or core.registers, (subject or core).registers]
    others = sorted({name for one in settings for name in one.others})
    now, before, issued, default = (
        _decoded(one, profile, others, core.is_cube)
        for one in (*settings, debugger.launch.product.registers)
    )
    rows = []
    for name, value in now.items():
        is_changed = value != before[name]
        style = CHANGED if is_changed else QUIET if value == default[name] else HEADING
        label, _, bits = name.partition("@")
        start: list[Part] = [("*" * is_changed or " ", CHANGED), f"{label:<{_NAME_WIDTH}} "]
        remarks = [(f"was {before[name]}", QUIET)] * is_changed
        remarks += [(f"◂ at issue {issued[name]}", BUSY)] * (issued[name] != value)
        # A wide value leaves no room beside it.
        if len(value) < 12 and len(remarks) < 2:
            beside = ((f" {text}", tone) for text, tone in remarks)
            padded = value if remarks else f"{value:<6}  "
            rows.append(row(*start, (padded, style), *beside, asides=[bits]))
        else:
            rows.append(row(*start, (value, style)))
            rows += [row((t.rjust(_NAME_WIDTH + 2 + len(value)), tone)) for t, tone in remarks]
    if subject and issued == now:
        rows.append(row((" the same when it was issued", QUIET), asides=[subject.op.title]))
    return rows


def register_values(debugger: Debugger) -> dict[str, str]:
    """The current ones by name, those that matter most first."""
    core, profile = debugger.settle().core(debugger.core), debugger.launch.profile
    decoded = _decoded(core.registers, profile, sorted(core.registers.others), core.is_cube)
    return {name.partition("@")[0]: value for name, value in decoded.items()}


def _earlier(debugger: Debugger) -> Registers | None:
    timeline, position = debugger.timeline, debugger.previous_position
    if position is None or not 0 < position <= debugger.recording.events:
        return None
    if timeline.launch_at(position).product != debugger.launch.product:
        return None
    timeline.seek(position)
    return timeline.core(debugger.core).registers


def _decoded(
    values: Registers, profile: Profile, others: list[str], is_cube: bool
) -> dict[str, str]:
    """Those that matter most come first."""
    decoded = {
        "CTRL": f"{values.ctrl:#018x}",
        _field("atomic_type"): ATOMIC_TYPES[values.field("atomic_type")] or "off",
        _field("atomic_op"): ATOMIC_OPS[values.field("atomic_op")],
        _field("mask_mode"): "Counter" if values.field("mask_mode") else "Normal",
    }
    if not is_cube:
        decoded["mask"] = mask_meaning(values)
        decoded["mask_high"] = f"{values.mask_high:#018x}"
        decoded["mask_low"] = f"{values.mask_low:#018x}"
    decoded["store_atomic"] = _store_atomic(values.store_atomic, profile)
    if "loop_registers" in profile.features and not is_cube:
        for way in ("gm2ub", "ub2gm"):
            sizes = (values.get(f"{way}_loop{level}_size") for level in (1, 2))
            decoded[f"{way} loops"] = " × ".join(map(str, sizes))
    decoded["copy pad"] = f"{values.copy_pad_value:#x}"
    if is_cube:
        decoded["load3d pad"] = f"{values.load3d_pad_value:#x}"
    decoded |= {name: number(values.others.get(name, "default")) for name in others}
    for name in CTRL_FIELDS:
        decoded.setdefault(_field(name), str(values.field(name)))
    return decoded


def _field(name: str) -> str:
    """The label of a field of CTRL, then `@` and its bits."""
    low, width = CTRL_FIELDS[name]
    return f"{name}@CTRL[{f'{low + width - 1}:' * (width > 1)}{low}]"


def mask_meaning(values: Registers) -> str:
    if values.field("mask_mode"):
        return "count not set" if values.mask_low == ALL_ONES else f"{values.mask_low:,} elements"
    bits = values.mask_high << 64 | values.mask_low
    if bits.bit_count() == 128:
        return "all lanes"
    return f"{'first ' * bool(bits and not bits & bits + 1)}{bits.bit_count()} lanes"


def _store_atomic(config: int, profile: Profile) -> str:
    """dav-3510 has a wider type field than dav-2201, and numbers both fields differently."""
    if profile is DAV_3510:
        op, kind = divmod(config, 16)
        dtype, is_sum = _STORE_TYPES_3510.get(kind), op == 2
    else:
        op, kind = divmod(config, 8)
        dtype, is_sum = ATOMIC_TYPES[kind], op == 0
    meaning = f"{'sum' if is_sum else f'op {op}'}, {dtype or f'type {kind}'}" if kind else "none"
    return f"{config:#04x} {meaning}"
