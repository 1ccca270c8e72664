"""The struct that `GET_TILING_DATA` reads. As in the vendor's build, `REGISTER_TILING_DEFAULT`
names it from anywhere in the preprocessed unit."""

import os
import re

_IN_BLOCK = "RegisteredTiling_"
_REGISTRATION = re.compile(rf"using {_IN_BLOCK} = ([^;\n]+)")


def default_tiling_flags(expanded: str) -> list[str]:
    """The vendor allows one struct. If a unit has several, each holds for the rest of its block."""
    structs = {os.fsdecode(each.encode("latin-1")) for each in _REGISTRATION.findall(expanded)}
    if not structs:
        return []
    return [f"-DDefaultTiling_={structs.pop() if len(structs) == 1 else _IN_BLOCK}"]
