"""Turns a library function into an `asc` function."""

from __future__ import annotations

import inspect
import sys
from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import update_wrapper
from itertools import count
from types import FrameType
from typing import Any

import numpy as np
from msgspec import Struct, defstruct, structs

from emulator.frontends.overflows import is_data
from emulator.frontends.pyasc import current
from emulator.frontends.pyasc.current import KERNEL
from emulator.frontends.pyasc.purposes import purposes_of
from emulator.frontends.pyasc.scalars import Scalar, Wrapped, plain
from emulator.frontends.pyasc.sources import is_ours, site_of, with_callers
from emulator.library.kernel import Kernel
from emulator.library.refusals import BadArgument, Refusal, Unsupported
from emulator.library.structure import Structure
from emulator.machine.dtypes import DType
from emulator.machine.layout import TooLargeError
from emulator.machine.sites import Call, Role, Site

_NEEDS_UNWRAPPING = frozenset({Scalar, Wrapped, list, tuple, *np.sctypeDict.values()})
_NUMBERS = count(step=1 << 32)
"""One for each function, to add to a position in the bytecode, which may call several."""


def api(
    function: Callable[..., Any],
    name: str | None = None,
    *,
    returns: DType | None = None,
    raw: bool = False,
    role: Role = "",
    chooses: bool = False,
) -> Callable[..., Any]:
    """`function` gets the kernel first, standing at the caller's line, and then plain numbers.
    As a method, it gets `self` second.

    One that `chooses` gets the kernel, the arguments' values and the keywords, and returns what
    serves every call with those keywords and types of value, and the parameters' names."""
    spelling = name or function.__name__
    choices, own_number = _tree(), next(_NUMBERS)
    get_kernel, get_frame = KERNEL.get, sys._getframe

    def call(*args: Any, **kwargs: Any) -> Any:
        kernel = get_kernel() or current.kernel(spelling)
        frame = get_frame(1)
        if frame is not kernel.frame:
            _enter(kernel, frame)
        known = kernel.calls_in_frame.get(place := frame.f_lasti + own_number)
        if known is None:
            kernel.at(_site_in(kernel, frame, spelling, raw, role))
            kernel.calls_in_frame[place] = kernel.call
        else:
            known.count += 1
            kernel.call = known
        values, branch, has_wrapped = [], choices, False
        kernel.origins = ()
        for value in args:
            if type(value) in _NEEDS_UNWRAPPING:
                if type(value) is Scalar and not value.origins:
                    value = value.value
                else:
                    has_wrapped |= type(value) is Wrapped
                    value = _unwrapped(kernel, value)
            values.append(value)
            branch = branch[type(value)]
        try:
            if kwargs:
                for keyword, value in kwargs.items():
                    value = kwargs[keyword] = _unwrapped(kernel, value, keyword)
                    branch = branch[keyword][type(value)]
                if chooses:
                    values += kwargs.values()
            if chooses:
                if not (choice := branch[kernel.profile]):
                    choice = branch[kernel.profile] = function(kernel, values, list(kwargs))
                bound, names = choice
                if has_wrapped:
                    _check_widths(names, args)
                return bound(kernel, values)
            if has_wrapped:
                _check_widths(list(inspect.signature(function).parameters)[1:], args)
            result = function(kernel, *values, **kwargs)
        except (Refusal, TooLargeError) as error:
            kernel.refuse(error if isinstance(error, Refusal) else BadArgument(str(error)))
            result = 0
        return Scalar(result, returns) if returns else result

    if not chooses:
        update_wrapper(call, function)
    call.__name__ = call.__qualname__ = spelling
    return call


def _tree() -> defaultdict[object, Any]:
    """A step down for each argument's type is quicker than a tuple of them all as a key."""
    return defaultdict(_tree)


def _enter(kernel: Kernel, frame: FrameType) -> None:
    """The calls in a helper are told apart by every call that leads to it."""
    way, caller = [id(frame.f_code)], frame.f_back
    while caller:
        way += id(caller.f_code), caller.f_lasti
        caller = caller.f_back
    kernel.calls_in_frame = kernel.part(_Ways).setdefault(tuple(way), {})
    may_change_caller = frame.f_code.co_flags & inspect.CO_GENERATOR
    kernel.frame = None if may_change_caller else frame


class _Ways(dict[tuple[int, ...], dict[int, Call]]):
    def __init__(self, kernel: Kernel) -> None:
        super().__init__()


def _site_in(kernel: Kernel, frame: FrameType, spelling: str, raw: bool, role: Role) -> Site:
    while frame.f_back and is_ours(frame):
        frame = frame.f_back
    site = kernel.part(purposes_of).refine(site_of(frame, spelling, raw=raw, role=role), frame)
    return with_callers(site, frame)


def _check_widths(names: Iterable[str], values: Iterable[Any]) -> None:
    for name, value in zip(names, values, strict=False):
        if type(value) is Wrapped and name != "args" and not is_data(name):
            value.goes_into(f"the argument `{name}`")


def _unwrapped(kernel: Kernel, argument: Any, keyword: str = "") -> Any:
    if isinstance(argument, Scalar):
        kernel.origins += argument.origins
        if keyword and type(argument) is Wrapped:
            _check_widths([keyword], [argument])
    return plain(argument) if type(argument) in _NEEDS_UNWRAPPING else argument


def as_read(kernel: Kernel, value: Any, dtype: DType) -> Scalar:
    """The value of the scalar read just made, which knows the instruction that it came from."""
    return Scalar(value, dtype, (kernel.last_read.issued,) if kernel.last_read else ())


def _set_field(self: Structure, name: str, value: Any) -> None:
    if type(value) is Wrapped:
        _check_widths([name], [value])
    structs.force_setattr(self, name, plain(value))


def _unwrap_fields(self: Structure) -> None:
    for name, value in zip(self.__struct_fields__, structs.astuple(self), strict=True):
        if type(value) in _NEEDS_UNWRAPPING:
            _set_field(self, name, value)


def params(kind: type[Struct]) -> type:
    """A library parameter class whose fields may be given run-time scalars."""
    members = {"__setattr__": _set_field, "__post_init__": _unwrap_fields}
    return defstruct(kind.__name__, [], bases=(kind,), namespace=members, dict=True)


def unsupported(name: str, help: str = "") -> Callable[..., Any]:
    """Stands in for a pyasc name that ascdbg lacks."""

    def refuse(*args: Any, **kwargs: Any) -> None:
        raise Unsupported(f"`{name}`", help)

    in_kernel = api(refuse, name)

    def stand_in(*args: Any, **kwargs: Any) -> None:
        (in_kernel if KERNEL.get() else refuse)()

    stand_in.__name__ = name
    stand_in.is_unsupported = True  # type: ignore[attr-defined]
    return stand_in


def method(
    name: str | None = None, returns: DType | None = None
) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """`api` for a method written as `def f(self, kernel, ...)`."""

    def decorate(function: Callable[..., Any]) -> Callable[..., Any]:
        def call(kernel: Kernel, self: Any, *args: Any, **kwargs: Any) -> Any:
            return function(self, kernel, *args, **kwargs)

        return api(call, name or function.__name__, returns=returns)

    return decorate
