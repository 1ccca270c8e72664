"""What the vendor's calls do, as far as the flow of values goes. Names are matched in lower case,
without underscores or the C API's prefix, so that one pattern serves every language."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import cache

from emulator.frontends.dataflow.graph import Graph, Role, Value, name_of

_ROLES = {
    Role.READ: "getvalue|readgmbypassdcache|loaddev",
    Role.ATOMIC: "atomic.*",
    Role.COPY: "datacopy.*|copy.+2.*",
    Role.WRITE: "setvalue|writegmbypassdcache|storedev",
    Role.SIGNAL: "syncall|crosscoresetflag|ibset|notifynextblock|sync.*arrive",
    Role.SYNCHRONISE: ".*(barrier|flag|lock|preload)|sync.*|nop|enque|freetensor|.*eventid",
    Role.INVALIDATE: "datacachecleanandinvalid|dcc?i.*",
    Role.PRINT: "(device)?printf?|dump.*",
    Role.CLOCK: "getsystemcycle|clock",
    Role.MOVE: "min|max|int|bool|float|any|all",
}
_TENSOR_OF_RECEIVER = re.compile("get|getwithoffset|alloctensor|deque")
_TENSOR_OF_ARGUMENTS = re.compile("localtensor")
_NEW_TENSOR = re.compile("alloc|declarearray")
_BINDS_RECEIVER = re.compile("setglobalbuffer")


@cache
def _plain(name: str) -> str:
    return name.removeprefix("asc_").replace("_", "").lower()


@cache
def role_of(name: str) -> Role:
    found = (role for role, pattern in _ROLES.items() if re.fullmatch(pattern, _plain(name)))
    return next(found, Role.UNKNOWN)


def binds_receiver(name: str) -> bool:
    return bool(_BINDS_RECEIVER.fullmatch(_plain(name)))


def gives_tensor(name: str) -> bool:
    patterns = _TENSOR_OF_RECEIVER, _TENSOR_OF_ARGUMENTS, _NEW_TENSOR
    return any(pattern.fullmatch(_plain(name)) for pattern in patterns)


def call(graph: Graph, name: str, arguments: Sequence[Value], *, has_result: bool) -> Value:
    """Adds a call's step. A method's receiver is its first argument."""
    role = role_of(name)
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
    if _NEW_TENSOR.fullmatch(_plain(name)):
        made = replace(made, name=("tensor", len(graph.steps)))
    is_receivers = _TENSOR_OF_RECEIVER.fullmatch(_plain(name))
    return replace(made, buffer=graph.buffer(name_of(arguments[:1]) if is_receivers else made.name))
