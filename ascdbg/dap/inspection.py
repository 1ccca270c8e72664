"""What the editor shows at a stop: stacks, scopes and variables."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import partial
from itertools import count
from typing import NamedTuple

from ascdbg.dap import memory
from ascdbg.dap.arguments import StackTrace, Variables
from ascdbg.dap.places import Places
from ascdbg.dap.threads import named_by
from ascdbg.dap.wire import Body
from ascdbg.debugger import variables
from ascdbg.debugger.debugger import Debugger, Viewpoint
from ascdbg.debugger.errors import CommandError
from ascdbg.debugger.locations import location
from ascdbg.debugger.operations import REGISTER_NAMES
from ascdbg.debugger.regions import Region
from ascdbg.debugger.variables import Variable
from ascdbg.debugger.vector_registers import register_variables
from ascdbg.text import safe
from ascdbg.views import VIEWS, Row
from ascdbg.views.registers import register_values
from emulator.machine.profiles import Space

MAX_CHILDREN = 10_000
"""In one reply. An editor that pages asks for fewer."""

_VIEW_SCOPES = {"Pipes": "pipes", "Mutexes": "mutex", "Flags": "flags", "Queues": "queues"}


class Focus(NamedTuple):
    core: int
    frame: int
    thread: int | None = None


@dataclass(frozen=True)
class _Parent:
    focus: Focus
    children: Callable[[int, int], list[Body]]
    is_indexed: bool
    expressions: dict[str, str]
    """Of the children that the editor has seen, by name."""


class Inspection:
    """Ids last until the next move, and are never used again."""

    def __init__(self, debugger: Debugger, places: Places) -> None:
        self._debugger, self._places = debugger, places
        self._ids = count(1)
        self._frames: dict[Focus, int] = {}
        self._parents: dict[int, _Parent] = {}

    def forget(self) -> None:
        self._frames.clear()
        self._parents.clear()

    def focus_of(self, frame_id: int) -> Focus:
        """Without a frame, the debugger's own."""
        for focus, key in self._frames.items():
            if key == frame_id:
                return focus
        if frame_id:
            raise CommandError(f"there is no frame {frame_id} at this stop")
        return Focus(self._debugger.core, self._debugger.frame, self._debugger.viewpoint.thread)

    def _looking_at(self, focus: Focus) -> AbstractContextManager[Viewpoint]:
        return self._debugger.looking_at(*focus)

    def stack_trace(self, arguments: StackTrace) -> Body:
        core, thread = named_by(arguments.thread_id)
        with self._looking_at(Focus(core, 0, thread)) as at:
            calls = [(frame.function, frame.site) for frame in at.stack()]
            # A core outside its kernel still has pipes and memories to show.
            innermost = calls[0][0] if calls else f"outside {self._debugger.launch.launch.name}"
            calls[:1] = [(innermost, location(self._debugger).site)]
            numbered = list(enumerate(calls))
            if at.threads and thread is None:  # The core's own, or else the kernel's frame.
                numbered = numbered[-max(len(at.trace().frames), 1) :]
        frames = [
            {
                "id": self._frames.setdefault(Focus(core, number, thread), next(self._ids)),
                "name": safe(name),
            }
            | self._places.place(site.file, site.line)
            for number, (name, site) in numbered[arguments.start_frame :]
        ]
        return {"stackFrames": frames[: arguments.levels or None], "totalFrames": len(numbered)}

    def scopes(self, frame_id: int) -> list[Body]:
        focus = self.focus_of(frame_id)
        trees: dict[str, Callable[[Viewpoint], list[Variable]]] = {
            "Locals": _locals,
            "Tensors": lambda at: variables.named(at, variables.tensors_in_scope(at)),
            "Registers": self._registers,
            "Memories": _memories,
        }
        with self._looking_at(focus) as at:
            if any(register_variables(at)):
                trees = {"Locals": _locals, "Vector registers": _vector_registers} | trees
        contents = {name: partial(self._listed, focus, tree) for name, tree in trees.items()}
        contents |= {name: partial(self._view, focus, view) for name, view in _VIEW_SCOPES.items()}
        hints = {name: {"presentationHint": name.lower()} for name in ("Locals", "Registers")}
        return [
            {"name": name, "variablesReference": self._parent(focus, children), "expensive": False}
            | hints.get(name, {})
            for name, children in contents.items()
        ]

    def _parent(
        self, focus: Focus, children: Callable[[int, int], list[Body]], is_indexed: bool = False
    ) -> int:
        key = next(self._ids)
        self._parents[key] = _Parent(focus, children, is_indexed, {})
        return key

    def _parent_at(self, reference: int) -> _Parent:
        if reference not in self._parents:
            raise CommandError(f"there are no variables {reference} at this stop")
        return self._parents[reference]

    def variables(self, arguments: Variables) -> list[Body]:
        parent, start = self._parent_at(arguments.variables_reference), arguments.start
        if arguments.filter == ("named" if parent.is_indexed else "indexed"):
            return []
        with self._looking_at(parent.focus):
            found = parent.children(
                start, start + min(arguments.count or 1 << 53, MAX_CHILDREN + 1)
            )
        if len(found) > MAX_CHILDREN:
            found[-1] = {"name": "…", "value": "evaluate a slice for more", "variablesReference": 0}
        parent.expressions.update((one["name"], one.get("evaluateName", "")) for one in found)
        return found

    def child(self, reference: int, name: str) -> tuple[Focus, str]:
        """Its expression, and where that holds."""
        parent = self._parent_at(reference)
        if name not in parent.expressions and not parent.is_indexed:
            self.variables(Variables(reference))
        if not parent.expressions.get(name):
            raise CommandError(f"`{name}` is neither memory, a register nor a variable")
        return parent.focus, parent.expressions[name]

    def described(self, focus: Focus, variable: Variable) -> Body:
        """What a variable and the result of `evaluate` have in common."""
        body: Body = {"variablesReference": 0} | ({"type": variable.type} if variable.type else {})
        if variable.members or variable.elements:

            def children(start: int, end: int) -> list[Body]:
                found = variables.children(self._debugger.viewpoint, variable, start, end)
                return [self._variable(focus, one) for one in found]

            body["variablesReference"] = self._parent(focus, children, bool(variable.elements))
            body["namedVariables"], body["indexedVariables"] = variable.members, variable.elements
        if isinstance(variable.value, Region) and not variable.value.is_register:
            body["memoryReference"] = memory.reference_to(variable.value)
        return body

    def _variable(self, focus: Focus, variable: Variable) -> Body:
        body = {"name": safe(variable.name), "value": safe(variable.text)}
        body |= {"evaluateName": variable.expression} if variable.expression else {}
        return body | self.described(focus, variable)

    def _listed(
        self, focus: Focus, tree: Callable[[Viewpoint], list[Variable]], start: int, end: int
    ) -> list[Body]:
        return [self._variable(focus, one) for one in tree(self._debugger.viewpoint)[start:end]]

    def _registers(self, at: Viewpoint) -> list[Variable]:
        return [
            Variable(name, f"${name.lower()}" if name.lower() in REGISTER_NAMES else "", None, text)
            for name, text in register_values(self._debugger).items()
        ]

    def _view(self, focus: Focus, view: str, start: int, end: int) -> list[Body]:
        """A pane's rows. Those that are indented are the children of the one above."""
        entries = []
        for head, details in list(_sections(VIEWS[view](self._debugger)))[start:end]:
            cut = head.text.spans[0].end if head.text.spans else len(head.text)
            name, value = head.text.plain[:cut].strip(), head.text.plain[cut:].strip()
            rows = [
                {"name": str(number), "value": one.text.plain.strip(), "variablesReference": 0}
                for number, one in enumerate(details, 1)
            ]
            reference = self._parent(focus, partial(_slice, rows)) if rows else 0
            entries.append({"name": name, "value": value, "variablesReference": reference})
        return entries


def _slice(rows: list[Body], start: int, end: int) -> list[Body]:
    return rows[start:end]


def _sections(rows: list[Row]) -> Iterator[tuple[Row, list[Row]]]:
    heads = [n for n, one in enumerate(rows) if not n or not one.text.plain.startswith(" ")]
    for start, end in zip(heads, [*heads[1:], len(rows)], strict=False):
        yield rows[start], rows[start + 1 : end]


def _locals(at: Viewpoint) -> list[Variable]:
    return variables.named(at, variables.locals_of(at).items())


def _vector_registers(at: Viewpoint) -> list[Variable]:
    return variables.named(at, register_variables(at))


def _memories(at: Viewpoint) -> list[Variable]:
    launch = at.timeline.launch_at(at.position)
    is_cube = at.core >= launch.product.vector_cores
    spaces = (Space.L1, Space.L0A, Space.L0B, Space.L0C) if is_cube else (Space.UB,)
    return [variables.evaluated(at, f"${space.name.lower()}") for space in spaces]
