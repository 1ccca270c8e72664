"""The arguments of each request, as far as ascdbg reads them."""

from __future__ import annotations

from typing import Annotated, Literal

import msgspec

from ascdbg.dap.wire import Request
from ascdbg.debugger.errors import CommandError

Count = Annotated[int, msgspec.Meta(ge=0, lt=1 << 53)]


class Arguments(msgspec.Struct, frozen=True, rename="camel"):
    pass


class Initialize(Arguments, frozen=True):
    lines_start_at1: bool = True
    columns_start_at1: bool = True
    path_format: Literal["path", "uri"] = "path"


class Launch(Arguments, frozen=True):
    program: str
    args: tuple[str, ...] = ()
    cwd: str = ""
    arch: str = ""
    stop_on_entry: bool | None = None
    options: tuple[str, ...] = ()
    env: dict[str, str] = {}
    no_debug: bool = False


class Source(Arguments, frozen=True):
    path: str = ""
    source_reference: Count = 0


class Wanted(Arguments, frozen=True, kw_only=True):
    """A breakpoint of any kind."""

    condition: str = ""
    hit_condition: str = ""


class SourceBreakpoint(Wanted, frozen=True):
    line: Count
    log_message: str = ""


class FunctionBreakpoint(Wanted, frozen=True):
    name: str


class DataBreakpoint(Wanted, frozen=True):
    data_id: str
    access_type: Literal["read", "write", "readWrite"] = "write"


class SetBreakpoints(Arguments, frozen=True):
    source: Source
    breakpoints: tuple[SourceBreakpoint, ...] = ()


class SetFunctionBreakpoints(Arguments, frozen=True):
    breakpoints: tuple[FunctionBreakpoint, ...] = ()


class SetDataBreakpoints(Arguments, frozen=True):
    breakpoints: tuple[DataBreakpoint, ...] = ()


BreakpointList = SetBreakpoints | SetFunctionBreakpoints | SetDataBreakpoints


class SetExceptionBreakpoints(Arguments, frozen=True):
    filters: tuple[str, ...] = ()


class DataBreakpointInfo(Arguments, frozen=True):
    name: str
    variables_reference: Count = 0
    frame_id: Count = 0


class Move(Arguments, frozen=True):
    thread_id: Count = 0
    granularity: Literal["statement", "line", "instruction"] = "line"


class StackTrace(Arguments, frozen=True):
    thread_id: Count
    start_frame: Count = 0
    levels: Count = 0


class Scopes(Arguments, frozen=True):
    frame_id: Count


class Variables(Arguments, frozen=True):
    variables_reference: Count
    filter: Literal["indexed", "named", ""] = ""
    start: Count = 0
    count: Count = 0


class Evaluate(Arguments, frozen=True):
    expression: str
    frame_id: Count = 0
    context: str = "repl"


class Completions(Arguments, frozen=True):
    text: str
    column: Count
    frame_id: Count = 0


class ReadMemory(Arguments, frozen=True):
    memory_reference: str
    count: Count
    offset: int = 0


class GetSource(Arguments, frozen=True):
    source_reference: Count = 0
    source: Source = Source()


_TYPES: dict[str, type[Arguments]] = {
    **dict.fromkeys("configurationDone disconnect terminate pause threads".split(), Arguments),
    **dict.fromkeys("exceptionInfo loadedSources".split(), Arguments),
    **dict.fromkeys("continue reverseContinue next stepIn stepOut stepBack".split(), Move),
    "initialize": Initialize,
    "launch": Launch,
    "setBreakpoints": SetBreakpoints,
    "setFunctionBreakpoints": SetFunctionBreakpoints,
    "setDataBreakpoints": SetDataBreakpoints,
    "setExceptionBreakpoints": SetExceptionBreakpoints,
    "dataBreakpointInfo": DataBreakpointInfo,
    "stackTrace": StackTrace,
    "scopes": Scopes,
    "variables": Variables,
    "evaluate": Evaluate,
    "completions": Completions,
    "readMemory": ReadMemory,
    "source": GetSource,
}


def arguments_of(request: Request) -> Arguments:
    if request.command not in _TYPES:
        raise CommandError(f"ascdbg does not support the request `{request.command}`")
    try:
        return msgspec.convert(_without_nulls(request.arguments or {}), _TYPES[request.command])
    except (msgspec.ValidationError, UnicodeError, RecursionError) as error:
        raise CommandError(f"cannot read the arguments of `{request.command}`: {error}") from None


def _without_nulls(value: object) -> object:
    """Some clients send null for what they leave out."""
    if isinstance(value, dict):
        return {key: _without_nulls(item) for key, item in value.items() if item is not None}
    return [*map(_without_nulls, value)] if isinstance(value, list) else value
