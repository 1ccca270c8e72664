"""The C API, under its own names and argument order, for every front end.

Each module of this package adds functions to `FUNCTIONS`. They take the kernel first; pointers are
tensors. A front end calls them from a `raw` site, so nothing is synchronised for them.
"""

from __future__ import annotations

import importlib
import pkgutil
from collections.abc import Callable
from functools import cache
from typing import Any, TypeVar

Function = TypeVar("Function", bound=Callable[..., Any])

FUNCTIONS: dict[str, Callable[..., Any]] = {}


def exported(function: Function) -> Function:
    FUNCTIONS[function.__name__] = function
    return function


@cache
def all_functions() -> dict[str, Callable[..., Any]]:
    for module in pkgutil.iter_modules(__path__, f"{__name__}."):
        importlib.import_module(module.name)
    return FUNCTIONS
