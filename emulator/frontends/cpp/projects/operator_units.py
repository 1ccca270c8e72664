"""Lets a file of an operator compile where it lies, as it would in the vendor's build."""

from __future__ import annotations

import os
import re
from dataclasses import replace

from emulator.frontends.cpp.compiler.units import Unit
from emulator.frontends.cpp.projects.generated import generated
from emulator.frontends.cpp.projects.includes import MOST_STEPS_UP, Included
from emulator.frontends.cpp.projects.operators import Operator
from emulator.frontends.cpp.projects.tiling_structs import tiling_structs

_DEEP = "_/" * MOST_STEPS_UP
"""From here, a name may go up and still stay among our files."""
_LIMIT = re.compile(r"\b(U?(?:CHAR|SHRT|INT|LONG)_M(?:AX|IN))\s*=(?!=)")


def included_by(operator: Operator, unit: Unit) -> Included:
    files = [file for file in unit.forced_includes if os.path.isfile(file)]
    return Included(operator, [unit.path, *files], [*unit.include_dirs, *operator.header_folders])


def operator_unit(
    operator: Operator, unit: Unit, included: Included, *, is_950: bool, declarations: str = ""
) -> Unit:
    """Adds the tiling macros and structs, and a header for each name that leads to a copy."""
    first = f'#include "ascdbg/operator.h"\n{tiling_structs(operator, included, is_950)}'
    # With the vendor's headers, a kernel is free to take the names of <climits>.
    first += "".join(f"#undef {name}\n" for name in sorted({*_LIMIT.findall(included.code)}))
    files = {
        os.path.normpath(_DEEP + name): f'#include "{path}"\n'
        for name, path in included.moved.items()
    }
    folder = generated(files | {_DEEP + "ascdbg_tiling_data.h": first + declarations}) / _DEEP
    return replace(
        unit,
        include_dirs=[*unit.include_dirs, *operator.header_folders, folder],
        forced_includes=[folder / "ascdbg_tiling_data.h", *unit.forced_includes],
    )
