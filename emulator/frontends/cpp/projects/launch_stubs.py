"""The `aclrtlaunch_NAME.h` headers, which the vendor's build generates for each kernel."""

from __future__ import annotations

import re
from dataclasses import replace

from emulator.frontends.cpp.projects.generated import generated
from emulator.frontends.cpp.projects.includes import Included
from emulator.frontends.cpp.projects.target import Target
from emulator.frontends.program import ProgramError

_HEADER = re.compile(r'^[ \t]*#[ \t]*include[ \t]*["<]aclrtlaunch_(\w+)\.h[">]', re.MULTILINE)
_SUPPORT = '#pragma once\n#include "ascdbg/launch_stubs.h"\n'


def with_launch_stubs(target: Target) -> Target:
    """Each kernel's file is compiled by way of one that adds the stubs after it."""
    texts = [Included(None, [u.path], u.include_dirs) for u in target.units]
    sources = [source for each in texts for source in each.sources.values()]
    own = {source.path.name for source in sources}
    names = {name for source in sources for name in _HEADER.findall(source.text)}
    names = {name for name in names if f"aclrtlaunch_{name}.h" not in own}
    if not names:
        return target
    headers = generated(
        {
            f"aclrtlaunch_{name}.h": f"{_SUPPORT}ASCDBG_DECLARE_STUB({name})\n"
            for name in sorted(names)
        }
    )
    units = []
    for unit, included in zip(target.units, texts, strict=True):
        defined = sorted(name for name in names if _defines(included.code, name))
        names.difference_update(defined)
        path = unit.path
        if defined:
            lines = [f'#include "{path.absolute()}"', '#include "ascdbg/launch_stubs.h"']
            lines += [f"ASCDBG_DEFINE_STUB({name})" for name in defined]
            path = generated({path.name: "\n".join([*lines, ""])}) / path.name
        units.append(replace(unit, path=path, include_dirs=[*unit.include_dirs, headers]))
    if [unit.path for unit in units] == [unit.path for unit in target.units]:
        name = min(names)
        raise ProgramError(
            f"aclrtlaunch_{name}.h is for a kernel `{name}`, which no file of the program defines"
            "\nname the kernel's file with --source FILE"
        )
    return replace(target, units=units)


def _defines(code: str, kernel: str) -> bool:
    return bool(re.search(rf"\b__global__\b[^;{{}}]*?\b{kernel}\s*\([^;{{}}]*\{{", code))
