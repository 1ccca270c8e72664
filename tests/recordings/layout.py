"""Every name and number that recordings store, one to a line."""

from enum import Enum

import msgspec
from msgspec import inspect

from emulator.history import chunks, schema
from emulator.isa import all_operations, scalar
from emulator.isa.composite import maths
from emulator.isa.register.operation import REGISTER_OPERATIONS
from emulator.isa.vector import compare, functions
from emulator.machine import lines, steps
from emulator.machine.dtypes import DTYPES
from emulator.machine.findings import SEVERITIES
from emulator.machine.profiles import PROFILES
from emulator.machine.registers import CTRL_FIELDS
from tests.recordings.anatomy import FROZEN

PINNED = FROZEN / "layout.txt"

CONTENTS = (
    *(schema.Header, schema.Summary, schema.Body, schema.CoreState, schema.Trace),
    *(schema.Output, schema.Session, schema.End, chunks.Kind, lines.Row),
)
NAMES = {
    "architecture": PROFILES,
    "type": DTYPES,
    "finding": SEVERITIES,
    "CTRL field": CTRL_FIELDS,
    "vector function": functions.FUNCTIONS,
    "maths function": maths.FUNCTIONS,
    "atomic function": scalar.ATOMIC_FUNCTIONS,
    "relation": compare.RELATIONS,
    "row of lines": [str(lines.ROW.descr)],
    "member of a register": [steps.REGISTER_NUMBER],
}


def pinned():
    return set(PINNED.read_text().splitlines())


def current():
    """A field is `OWNER.NAME: TYPE`, with its index if it is stored in an array, and with its
    default if it has one."""
    found = {f"{what} {name}" for what, names in NAMES.items() for name in names}
    seen = set()

    def spelled(kind):
        if isinstance(kind, inspect.UnionType):
            return " | ".join(map(spelled, kind.types))
        if isinstance(kind, inspect.CollectionType):
            return f"[{spelled(kind.item_type)}, ...]"
        if isinstance(kind, inspect.TupleType):
            return f"[{', '.join(map(spelled, kind.item_types))}]"
        if isinstance(kind, inspect.DictType):
            return f"{{{spelled(kind.key_type)}: {spelled(kind.value_type)}}}"
        if isinstance(kind, inspect.LiteralType):
            return " | ".join(map(repr, kind.values))
        if not hasattr(kind, "cls"):
            return type(kind).__name__.removesuffix("Type").lower()
        name = operations.get(kind.cls, kind.cls.__name__)
        if kind.cls not in seen:
            seen.add(kind.cls)
            found.update(members(name, kind))
        return name

    def members(owner, kind):
        if issubclass(kind.cls, Enum):
            yield from (f"{owner}.{member.name} = {member.value!r}" for member in kind.cls)
            return
        tag = getattr(kind, "tag", None)
        yield f"{owner} has the tag {tag!r}" if tag else owner
        is_array = isinstance(kind, inspect.NamedTupleType) or getattr(kind, "array_like", False)
        for index, field in enumerate(kind.fields):
            place = f"[{index}]" * is_array
            yield f"{owner}.{field.name}{place}: {spelled(field.type)}{_default(field)}"

    codes = all_operations() | {f"register:{k}": one for k, one in REGISTER_OPERATIONS.items()}
    operations = {one: code for code, one in codes.items() if one.__module__.startswith("emulator")}
    for root in (*CONTENTS, *operations):
        spelled(inspect.type_info(root))
    return found


def _default(field):
    if field.required:
        return ""
    is_made = field.default is msgspec.NODEFAULT
    return " = ..." if is_made else f" = {msgspec.json.encode(field.default).decode()}"


def faults(old, new):
    """The ways in which a reader with the layout `new` fails on recordings of the layout `old`."""
    owners = {line.split()[0] for line in old}
    fields = (line for line in new - old if ": " in line and line.partition(".")[0] in owners)
    return [
        *(f"changed or removed: {line}" for line in sorted(old - new)),
        *(f"new, and has no default: {line}" for line in sorted(fields) if " = " not in line),
    ]
