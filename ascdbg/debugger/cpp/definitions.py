"""A type's definition, as `ptype` shows it."""

from __future__ import annotations

from collections.abc import Iterator

from ascdbg.debugger import values
from ascdbg.debugger.declared.program import Program
from ascdbg.debugger.declared.types import Type
from emulator.machine.declarations import Declaration


def definition(program: Program, type_: Type) -> str:
    """As in gdb: typedefs are resolved, and a struct is opened one level deep."""
    core = _innermost(type_)
    spelled = type_.spelled(resolved=True)
    if core.kind == "enum":
        body = _enumeration(program, core)
    elif core.kind == "record" and core.size:
        body = "\n".join(_record(program, core))
    else:
        return spelled
    return spelled.replace(core.spelled(), body, 1)


def _innermost(type_: Type) -> Type:
    return _innermost(type_.bare.target) if type_.bare.is_pointer else type_.bare


def _enumeration(program: Program, enum: Type) -> str:
    items, following = [], 0
    for name, number in program.enumerators(enum).items():
        items.append(name if number == following else f"{name} = {number}")
        following = number + 1
    return f"{enum.keyword} {enum.name} : {enum.target.spelled()} {{{', '.join(items)}}}"


def _record(program: Program, record: Type) -> Iterator[str]:
    names = program.scopes[record.scope or 0].names
    given = ", ".join(f"{name} = {_meaning(program, names[name])}" for name in record.parameters)
    bases = ", ".join(
        each.type.spelled() for each in record.members if not each.name and each.type.bare.name
    )
    head = [record.keyword, record.name, given and f"[with {given}]", bases and f": {bases}", "{"]
    yield " ".join(filter(None, head))
    for member in record.members:
        if member.name:
            width = f" : {member.bit_size}" if member.bit_size else ""
            yield f"    {member.type.spelled(member.name)}{width};"
        elif not member.type.bare.name:
            yield from (
                f"    {line}{';' if line == '}' else ''}"
                for line in _record(program, member.type.bare)
            )
    for name, each in names.items():
        type_ = program.types[each.type]
        if name in record.parameters or (
            each.kind == "constant"
            and type_.kind == "enum"
            and type_.scope
            and name in program.enumerators(type_)
        ):
            continue
        if each.kind != "type":
            value = "" if program.number_of(each) is None else f" = {_meaning(program, each)}"
            yield f"    static {type_.spelled(name)}{value};"
        elif type_.kind == "alias":
            yield f"    using {name} = {type_.target.spelled()};"
    yield "}"


def _meaning(program: Program, declaration: Declaration) -> str:
    type_, number = program.types[declaration.type], program.number_of(declaration)
    if declaration.kind == "type":
        return type_.spelled()
    enumerators = program.enumerators(type_.bare) if type_.bare.kind == "enum" else {}
    for name, value in enumerators.items():
        if value == number:
            return f"{type_.bare.name}::{name}"
    return "…" if number is None else values.number(number, in_cpp=True)
