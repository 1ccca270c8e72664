"""Every form of the API, declared once. Each module here declares one family."""

from __future__ import annotations

import importlib
import pkgutil

from emulator.library.forms.declaring import DECLARED, Api


def all_apis() -> list[Api]:
    for module in pkgutil.iter_modules(__path__, f"{__name__}."):
        importlib.import_module(module.name)
    return DECLARED


def declared(spelling: str) -> Api:
    return next(api for api in all_apis() if api.spelling == spelling)
