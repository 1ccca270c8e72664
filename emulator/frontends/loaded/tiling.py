"""Finds the struct that a dict stands for, when its parameter is a plain `GM_ADDR`."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

from emulator.frontends.loaded.packing import Types, listed
from emulator.machine.declarations import DeclaredType

_LIBRARY = tuple(f"AscendC::{name}" for name in ("TQue", "TBuf", "TPipe", "GlobalT", "LocalT"))


class Structs:
    """Those of a program that hold only data, so no kernel's class with a copy of the fields."""

    def __init__(self, types: Types, kernel: int) -> None:
        self._types = types
        every = enumerate(types.declarations.types)
        self._fields = {
            index: types.fields(type_).keys()
            for index, type_ in every
            if types.is_struct(type_) and type_.members and self._is_data(type_)
        }
        numbers = {id(types.declarations.types[index]): index for index in self._fields}
        held = (numbers.get(id(type_)) for type_ in self._variables(kernel))
        self._used = [index for index in dict.fromkeys(held) if index is not None]

    def _is_data(self, type_: DeclaredType) -> bool:
        if type_.kind == "array":
            return self._is_data(self._types.plain(type_.target))
        members = (self._types.plain(member.type) for member in type_.members)
        return not type_.name.startswith(_LIBRARY) and all(map(self._is_data, members))

    def _variables(self, kernel: int) -> Iterator[DeclaredType]:
        """What the variables of the kernel and of its callees are, or point at."""
        reached = [kernel]
        for number in reached:
            function = self._types.declarations.functions[number]
            reached += [callee for callee in function.calls if callee not in reached]
            for local in function.locals:
                type_ = self._types.plain(local.type)
                if local.name != "this":
                    yield self._types.plain(type_.target) if type_.kind == "pointer" else type_

    def struct_for(self, name: str, given: Mapping[Any, Any]) -> int:
        """Those that the kernel has a variable of come first: a dict that lacks some of their
        fields must not pass for a smaller struct. Raises TypeError."""
        every = self._types.declarations.types
        for candidates in (self._used, list(self._fields)):
            near = [index for index in candidates if given.keys() <= self._fields[index]]
            fitting = [index for index in near if not self._types.mismatch(every[index], given)]
            if fitting:
                return self._only(name, fitting)
            if near and given:
                break
        overlaps = {index: len(given.keys() & fields) for index, fields in self._fields.items()}
        closest = max(
            overlaps,
            key=lambda index: (overlaps[index], index in self._used, -len(self._fields[index])),
            default=None,
        )
        if closest is not None and overlaps[closest]:
            raise TypeError(f"`{name}`: {self._types.mismatch(every[closest], given)}")
        keys = listed([str(key) for key in given])
        problem = f"no struct has a field among {keys}" if given else "the dict is empty"
        for index in [index for index in self._used if "tiling" in every[index].name.lower()][:1]:
            problem += f"; `{every[index].name}` has {listed(list(self._fields[index]))}"
        raise TypeError(f"`{name}`: {problem}")

    def _only(self, name: str, fitting: list[int]) -> int:
        every = self._types.declarations.types
        fitting = [each for each in fitting if "tiling" in every[each].name.lower()] or fitting
        layouts = {self._layout(every[index]): every[index].name for index in fitting}
        if len(layouts) > 1:
            raise TypeError(
                f"`{name}` fits structs that differ in layout, {listed(list(layouts.values()))}: "
                "pass bytes"
            )
        return fitting[0]

    def _layout(self, type_: DeclaredType) -> tuple[Any, ...]:
        plain = self._types.plain
        members = [
            (name, member.bit_offset, member.bit_size, self._layout(plain(member.type)))
            for name, member in self._types.fields(type_).items()
        ]
        item = [self._layout(plain(type_.target))] if type_.kind == "array" else []
        return type_.kind, type_.size, *members, *item
