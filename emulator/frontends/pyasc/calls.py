"""Turns a library function into an `asc` function."""

from __future__ import annotations

import inspect
import sys
from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import wraps
from types import FrameType
from typing import Any, TypeVar

import numpy as np

from emulator.frontends.overflows import is_data
from emulator.frontends.pyasc import current
from emulator.frontends.pyasc.current import KERNEL
from emulator.frontends.pyasc.purposes import purposes_of
from emulator.frontends.pyasc.scalars import Scalar, Wrapped, plain
from emulator.frontends.pyasc.sources import is_ours, site_of, with_callers
from emulator.library.kernel import Kernel
from emulator.library.refusals import BadArgument, Refusal, Unsupported
from emulator.machine.dtypes import DType
from emulator.machine.layout import TooLargeError
from emulator.machine.sites import Role

Params = TypeVar("Params")

_NEEDS_UNWRAPPING = frozenset({Scalar, Wrapped, list, tuple, *np.sctypeDict.values()})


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
    choices = _tree()
    get_kernel, get_frame = KERNEL.get, sys._getframe

    @wraps(function)
    def call(*args: Any, **kwargs: Any) -> Any:
        kernel = get_kernel() or current.kernel(spelling)
        frame = get_frame(1)
        known = kernel.calls.get((id(frame.f_code), frame.f_lasti, spelling))
        if known is None:
            _reach(kernel, frame, spelling, raw, role)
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

    call.__name__ = call.__qualname__ = spelling
    return call


def _tree() -> defaultdict[object, Any]:
    """A step down for each argument's type is quicker than a tuple of them all as a key."""
    return defaultdict(_tree)


def _reach(kernel: Kernel, frame: FrameType, spelling: str, raw: bool, role: Role) -> None:
    """The program reaches a call for the first time, or one in a helper."""
    key = _way_to(frame, spelling)
    if known := kernel.calls.get(key):
        known.count += 1
        kernel.call = known
        return
    users = frame
    while users.f_back and is_ours(users):
        users = users.f_back
    site = kernel.part(purposes_of).refine(site_of(users, spelling, raw=raw, role=role), users)
    kernel.at(site := with_callers(site, users))
    if not is_ours(frame) and not site.stack:
        key = id(frame.f_code), frame.f_lasti, spelling
    kernel.calls[key] = kernel.call


def _check_widths(names: Iterable[str], values: Iterable[Any]) -> None:
    for name, value in zip(names, values, strict=False):
        if type(value) is Wrapped and name != "args" and not is_data(name):
            value.goes_into(f"the argument `{name}`")


def _way_to(frame: FrameType | None, spelling: str) -> tuple[object, ...]:
    """A call in a helper is told apart by every call that leads to it."""
    way: list[object] = [spelling]
    while frame:
        way += id(frame.f_code), frame.f_lasti
        frame = frame.f_back
    return tuple(way)


def _unwrapped(kernel: Kernel, argument: Any, keyword: str = "") -> Any:
    if isinstance(argument, Scalar):
        kernel.origins += argument.origins
        if keyword and type(argument) is Wrapped:
            _check_widths([keyword], [argument])
    return plain(argument) if type(argument) in _NEEDS_UNWRAPPING else argument


def as_read(kernel: Kernel, value: Any, dtype: DType) -> Scalar:
    """The value of the scalar read just made, which knows the instruction that it came from."""
    return Scalar(value, dtype, (kernel.last_read.issued,) if kernel.last_read else ())


def params(kind: type[Params]) -> type[Params]:
    """A library parameter class whose fields may be given run-time scalars."""

    def set_field(self: Params, name: str, value: Any) -> None:
        if type(value) is Wrapped:
            _check_widths([name], [value])
        object.__setattr__(self, name, plain(value))

    return type(kind.__name__, (kind,), {"__setattr__": set_field})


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
