"""What a name means at a line of a C++ function."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from msgspec import Struct, field
from msgspec.structs import replace

from ascdbg.debugger.cpp.operands import Operand, known, typed
from ascdbg.debugger.debugger import Viewpoint
from ascdbg.debugger.declared import types
from ascdbg.debugger.declared.program import Found, Program, program_of
from ascdbg.debugger.declared.types import UNKNOWN, Member, Type
from ascdbg.debugger.errors import CommandError, OutOfScope
from emulator.isa.simt import WARP
from emulator.machine.declarations import GLOBALS, DeclaredFunction, DeclaredLocal, global_key
from emulator.machine.dtypes import DTYPES
from emulator.machine.events import RecordValue, TensorValue, Value

ANY_LINE = -1
SIMT_NAMES = ("threadIdx", "blockIdx", "blockDim", "gridDim")

_AXES = [Member(axis, types.STANDARD["uint32_t"], 32 * n) for n, axis in enumerate("xyz")]
_DIM3 = Type("record", "dim3", 12, keyword="struct", members=_AXES)


class Frame(Struct, frozen=True):
    function: DeclaredFunction | None
    line: int
    variables: Mapping[str, Value] = field(default_factory=dict)


class Scope:
    """The first frame's names come first, as in C++. Beyond C++, its callers' variables follow."""

    def __init__(
        self,
        program: Program,
        frames: Sequence[Frame],
        notes: Callable[[], Mapping[str, Value]] = dict,
        viewpoint: Viewpoint | None = None,
    ) -> None:
        self._viewpoint = viewpoint
        self.program, self._frames, self._notes = program, frames, notes
        self.function, self.line = frames[0].function, frames[0].line
        self.number = next((each.function.scope for each in frames if each.function), 0)

    @classmethod
    def at(cls, viewpoint: Viewpoint) -> Scope:
        span = viewpoint.launch
        program, stack = program_of(span.declarations), viewpoint.stack()
        frames = [
            Frame(each.declared, each.site.line, each.variables)
            for each in stack[viewpoint.frame :]
        ]
        site = span.launch.site
        kernels = program.functions_at(site.file, site.line)
        outermost = Frame(
            kernels[0] if len(kernels) == 1 else None,
            0,
            span.launch.constants | viewpoint.arguments(),
        )
        return cls(
            program,
            [*frames, outermost],
            lambda: viewpoint.trace().notes.get(GLOBALS, {}),
            viewpoint,
        )

    def of_simt(self, name: str) -> Operand | None:
        """`threadIdx` or one of its like."""
        at = self._viewpoint
        if name == "warpSize" and self.is_in_thread:
            return known(types.INT, WARP)
        if name not in SIMT_NAMES or not self.is_in_thread:
            return None

        def get() -> Value:
            assert at and at.threads and at.thread is not None
            op = at.threads.op
            sizes = at.threads.index_of(at.thread), op.index, op.block, op.grid
            return RecordValue("dim3", dict(zip("xyz", sizes[SIMT_NAMES.index(name)], strict=True)))

        return typed(_DIM3, get)

    @property
    def is_in_thread(self) -> bool:
        """With no values, it may be."""
        return self._viewpoint is None or self._viewpoint.thread is not None

    @classmethod
    def of(cls, program: Program, function: DeclaredFunction, line: int = ANY_LINE) -> Scope:
        """With no values: enough to tell what an expression's names would mean there."""
        callers = (Frame(each, ANY_LINE) for each in program.callers(function))
        return cls(program, [Frame(function, line), *callers])

    def own_variable(self, name: str) -> Operand | None:
        """A local variable or a member."""
        return self._variable(self._frames[0], name)

    def other_variable(self, name: str) -> Operand | None:
        """One whose block has ended, or a caller's, or an argument of the launch."""
        for frame in self._frames:
            if found := self._variable(frame, name):
                return found
            if name in frame.variables:
                earlier = [
                    each for each in _locals(frame, name) if each.first_line <= frame.line + 1
                ]
                return self._local(frame, name, earlier[-1] if earlier else None)
        return None

    def _variable(self, frame: Frame, name: str) -> Operand | None:
        for each in reversed(_locals(frame, name)):
            if (
                frame.line == ANY_LINE
                or each.is_parameter
                or each.first_line <= frame.line <= each.last_line
            ):
                return self._local(frame, name, each)
        for owner, get in self._receivers(frame):
            if member := owner.fields().get(name):
                return typed(member.type, lambda: _field(get(), name))  # noqa: B023 - returned at once
        this = frame.variables.get("this")
        if (
            frame.function is None
            and isinstance(this, RecordValue)
            and name not in frame.variables
            and name in this.fields
        ):
            return known(UNKNOWN, this.fields[name])
        return None

    def _receivers(self, frame: Frame) -> Iterator[tuple[Type, Callable[[], Any]]]:
        """`*this`. In a lambda that is what it captures, which may include another `this`."""
        for local in _locals(frame, "this"):
            owner, get = (
                self.program.types[local.type].bare.target.bare,
                self._local(frame, "this", local).get,
            )
            yield owner, get
            for name in ("this", "__this"):
                if outer := owner.fields().get(name):
                    yield outer.type.bare.target.bare, lambda: _field(get(), name)  # noqa: B023

    def _local(self, frame: Frame, name: str, local: DeclaredLocal | None) -> Operand:
        def get() -> Value:
            if name not in frame.variables:
                raise OutOfScope(name, ())
            return frame.variables[name]

        operand = typed(self.program.types[local.type] if local else UNKNOWN, get)
        value, type_ = frame.variables.get(name), operand.type
        is_bytes = type_.kind == "pointer" and type_.target.bare.dtype is types.BYTE.dtype
        if (
            is_bytes
            and isinstance(value, TensorValue)
            and DTYPES[value.dtype] is not types.BYTE.dtype
        ):
            return replace(operand, bound=types.of_dtype(DTYPES[value.dtype]))
        return operand

    def value_of(self, found: Found) -> Operand:
        """A constant, an enumerator or a global variable."""
        declaration = found.declaration

        def get() -> Value:
            number, key = self.program.number_of(declaration), global_key(found.scope, found.name)
            logged = self._notes().get(key) if declaration.kind == "variable" else declaration.value
            if logged is None and number is None:
                raise CommandError(
                    f"the value of `{found.name}` is not recorded: "
                    "no kernel uses it, or it is too large"
                )
            return logged if number is None else number

        return typed(self.program.types[declaration.type], get)

    def names(self) -> Iterator[str]:
        """For suggestions and completion."""
        for frame in self._frames:
            yield from frame.variables
            for each in frame.function.locals if frame.function else ():
                if frame.line == ANY_LINE or each.first_line <= frame.line <= each.last_line:
                    yield each.name
            for owner, _ in self._receivers(frame):
                yield from owner.fields()
        for scope in self.program.enclosing(self.number):
            yield from (name for name in self.program.scopes[scope].names if name.isidentifier())
        yield from self.program.macros
        yield from SIMT_NAMES if self._viewpoint and self.is_in_thread else ()


def _locals(frame: Frame, name: str) -> list[DeclaredLocal]:
    own = frame.function.locals if frame.function else []
    return [each for each in own if each.name == name]


def _field(record: Value, name: str) -> Value:
    if not isinstance(record, RecordValue) or name not in record.fields:
        raise CommandError(f"the value of `{name}` is not recorded")
    return record.places.get(name, record.fields[name])
