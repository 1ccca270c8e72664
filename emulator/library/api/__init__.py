"""Every form of the API, declared once. Each module here declares one family."""

from __future__ import annotations

import importlib
import pkgutil

from emulator.library.forms.declaring import DECLARED, Api

FAMILIES = [module.name for module in pkgutil.iter_modules(__path__, f"{__name__}.")]


def family(module: str) -> list[Api]:
    return getattr(importlib.import_module(module), DECLARED, [])


def all_apis() -> list[Api]:
    return [api for module in FAMILIES for api in family(module)]


def declared(spelling: str) -> Api:
    return next(api for api in all_apis() if api.spelling == spelling)
