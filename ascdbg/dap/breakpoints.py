"""The editor's breakpoints. It always sends a whole list: those of a file, of functions or of data.
Breakpoints typed in the console belong to no list."""

from __future__ import annotations

import re
from collections.abc import Hashable, Iterable, Iterator
from dataclasses import dataclass

from msgspec import structs

from ascdbg.dap.arguments import (
    BreakpointList,
    DataBreakpoint,
    FunctionBreakpoint,
    SetBreakpoints,
    SourceBreakpoint,
    Wanted,
)
from ascdbg.dap.places import Places
from ascdbg.dap.wire import Body
from ascdbg.debugger.breakpoints import Breakpoint
from ascdbg.debugger.debugger import Debugger
from ascdbg.debugger.errors import CommandError
from ascdbg.debugger.specs import add_breakpoint, aim, read_breakpoint
from emulator.history.schema import Message, SavedBreakpoint

_WATCHES = {"write": ["watch"], "read": ["rwatch"], "readWrite": ["watch", "rwatch"]}


class BreakpointIds:
    """The editor may need one before the program has started, and so before there is a number."""

    def __init__(self) -> None:
        self._ids: dict[tuple[Hashable, Wanted], int] = {}

    def of(self, arguments: BreakpointList) -> list[int]:
        group = arguments.source if isinstance(arguments, SetBreakpoints) else None
        ids = self._ids
        return [ids.setdefault((group, one), len(ids) + 1) for one in arguments.breakpoints]


@dataclass
class _Entry:
    group: Hashable
    wanted: Wanted
    made: list[Breakpoint]
    remark: str


class Breakpoints:
    def __init__(self, debugger: Debugger, places: Places, ids: BreakpointIds) -> None:
        self._debugger, self._places, self._ids = debugger, places, ids
        self._entries: dict[int, _Entry] = {}
        self._watchable: dict[str, SavedBreakpoint] = {}

    def replace(self, arguments: BreakpointList) -> list[Body]:
        """Those that stay keep their hit counts."""
        ids = self._ids.of(arguments)
        try:
            is_file = isinstance(arguments, SetBreakpoints)
            file = self._places.file_of(arguments.source) if is_file else ""  # type: ignore[union-attr]
        except CommandError as error:
            return [_failed(key, error) for key in ids]
        group = file or type(arguments)
        for key, entry in list(self._entries.items()):
            if entry.group == group and key not in ids:
                self._delete(self._entries.pop(key).made)
        return [
            self._set(key, group, file, wanted)
            for key, wanted in zip(ids, arguments.breakpoints, strict=True)
        ]

    def _set(self, key: int, group: Hashable, file: str, wanted: Wanted) -> Body:
        if key not in self._entries:
            made, remark = list[Breakpoint](), ""
            try:
                for settings in self._settings(file, wanted):
                    both = f"({settings.condition}) and ({wanted.condition})"
                    given = [
                        text for text in (settings.condition, wanted.condition.strip()) if text
                    ]
                    settings.condition = both if len(given) == 2 else "".join(given)
                    settings.ignore = _hits_to_pass(wanted.hit_condition)
                    one, remark = add_breakpoint(self._debugger, settings)
                    made.append(one)
            except CommandError as error:
                self._delete(made)
                return _failed(key, error)
            self._entries[key] = _Entry(group, wanted, made, remark)
        entry = self._entries[key]
        line = entry.made[0].settings.line
        place = self._places.place(*line) if line else {}
        place.pop("column", None)
        return (
            {"id": key, "verified": True}
            | place
            | ({"message": entry.remark} if entry.remark else {})
        )

    def _settings(self, file: str, wanted: Wanted) -> list[SavedBreakpoint]:
        if isinstance(wanted, SourceBreakpoint):
            line = wanted.line + 1 - self._places.first_line
            message = log_message(wanted.log_message) if wanted.log_message else None
            return [SavedBreakpoint(0, "break", f"{file}:{line}", message=message)]
        if isinstance(wanted, FunctionBreakpoint):
            if not wanted.name.strip():
                raise CommandError("a name is missing")
            return [read_breakpoint(self._debugger, "break", wanted.name)]
        assert isinstance(wanted, DataBreakpoint)
        aimed = self._watchable.get(wanted.data_id)
        if aimed is None:
            raise CommandError("this data breakpoint is from another session: set it again")
        if wanted.access_type != "write" and not aimed.watched:
            raise CommandError(
                f"`{aimed.spec}` is not in memory, so only its writes can be watched"
            )
        return [structs.replace(aimed, command=one) for one in _WATCHES[wanted.access_type]]

    def _delete(self, made: Iterable[Breakpoint]) -> None:
        for one in filter(self._exists, made):
            del self._debugger.breakpoints[one.settings.number]

    def _exists(self, one: Breakpoint) -> bool:
        return self._debugger.breakpoints.get(one.settings.number) is one

    def watchable(self, expression: str) -> Body:
        """What the expression means in the focused frame, kept for a later data breakpoint."""
        settings = SavedBreakpoint(0, "watch", expression)
        remark = aim(self._debugger, settings)
        key = f"{len(self._watchable) + 1}: {expression}"
        self._watchable[key] = settings
        return {
            "dataId": key,
            "description": f"{expression} ({remark})" if remark else expression,
            "accessTypes": list(_WATCHES) if settings.watched else ["write"],
        }

    def hit(self) -> dict[int, Wanted]:
        """By id, those that caused the current stop."""
        numbers = self._debugger.stop.breakpoints
        return {
            key: entry.wanted
            for key, entry in self._entries.items()
            if any(one.settings.number in numbers for one in entry.made)
        }

    def forget_deleted(self) -> Iterator[int]:
        """The ids of those that a command in the console has deleted."""
        for key, entry in list(self._entries.items()):
            if not any(map(self._exists, entry.made)):
                del self._entries[key]
                yield key


def _failed(key: int, error: CommandError) -> Body:
    return {"id": key, "verified": False, "reason": "failed", "message": str(error)}


def _hits_to_pass(hit_condition: str) -> int:
    match = re.fullmatch(r"\s*(?:(>=|>)?\s*([0-9]{1,12})\s*)?", hit_condition)
    if match is None:
        raise CommandError("a hit count is `N` or `>= N`, to stop from hit N on, or `> N`")
    count = int(match[2] or 0)
    return count if match[1] == ">" else max(count - 1, 0)


def log_message(text: str) -> Message:
    """A logpoint's `tile {i}` as a `dprintf`. Double braces stand for themselves."""
    expressions = []

    def convert(found: re.Match[str]) -> str:
        if found[1]:
            expressions.append(found[1].strip())
            return "%s"
        return "%%" if found[0] == "%" else found[0][0]

    format_ = re.sub(r"%|\{\{|\}\}|\{([^{}]+)\}", convert, text)
    return Message(format_, tuple(expressions))
