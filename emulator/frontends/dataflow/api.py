"""What calls do to the flow of values. The API's declarations say so, as each form's `effect`."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache

from msgspec.structs import replace

from emulator.frontends.dataflow.graph import Graph, Role, Value, name_of
from emulator.library.api import all_apis
from emulator.library.forms.declaring import Effect

_UNDECLARED: dict[str, Effect] = {
    **dict.fromkeys(("printf", "print", "device_print"), "print"),
    "clock": "clock",
    "Nop": "synchronise",
}
"""The languages' own functions, and those that our headers write by hand."""
_PASS_ON = frozenset({"min", "max", "int", "bool", "float", "any", "all"})
_ROLES = {role.name.lower(): role for role in Role}


@cache
def _plain(name: str) -> str:
    """The same for a method in C++ and in Python."""
    return name.replace("_", "").lower()


@cache
def _effects() -> dict[str, Effect]:
    declared = {
        name: form.effect
        for api in all_apis()
        for form in api.forms
        for name in (api.spelling, api.name.rpartition("::")[2], api.python.rpartition(".")[2])
        if name and form.effect
    }
    return {_plain(name): effect for name, effect in (declared | _UNDECLARED).items()}


def _effect(name: str) -> Effect:
    return _effects().get(_plain(name), "")


def role_of(name: str) -> Role:
    return _ROLES.get(_effect(name), Role.UNKNOWN)


def binds_receiver(name: str) -> bool:
    return name in ("SetGlobalBuffer", "set_global_buffer")


def gives_tensor(name: str) -> bool:
    return name == "LocalTensor" or _effect(name) in ("new_tensor", "own_tensor")


def call(graph: Graph, name: str, arguments: Sequence[Value], *, has_result: bool) -> Value:
    """Adds a call's step. A method's receiver is its first argument."""
    role = Role.MOVE if has_result and name in _PASS_ON else role_of(name)
    if gives_tensor(name):
        return _tensor(graph, name, arguments)
    if arguments and role in (Role.READ, Role.ATOMIC):
        return graph.read(arguments[:1] if role is Role.ATOMIC else arguments, role)
    if arguments and role is Role.WRITE:
        graph.write(arguments[:-1] or arguments, arguments[-1:], role)
    elif arguments and role is Role.COPY:
        graph.write(arguments[:1], arguments[1:], role)
    elif role is not Role.UNKNOWN or has_result:
        return graph.compute(Role.ARITHMETIC if role is Role.UNKNOWN else role, name, arguments)
    elif arguments and arguments[0].buffer is not None:
        graph.write(arguments[:1], arguments[1:], Role.WRITE)
    else:
        graph.add(role, arguments)
    return Value()


def _tensor(graph: Graph, name: str, arguments: Sequence[Value]) -> Value:
    made = graph.compute(Role.ARITHMETIC, name, arguments)
    if _effect(name) == "new_tensor":
        made = replace(made, name=("tensor", len(graph.steps)))
    is_receivers = _effect(name) == "own_tensor"
    return replace(made, buffer=graph.buffer(name_of(arguments[:1]) if is_receivers else made.name))
