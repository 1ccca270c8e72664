"""The parts of each architecture: how many cores they have, and how they start."""

from __future__ import annotations

import re

from msgspec import Struct

from emulator.machine.profiles import DAV_2201, DAV_3510, PROFILES, Profile
from emulator.machine.registers import DEFAULT_REGISTERS, Registers

_KEEPING_INF_NAN = DEFAULT_REGISTERS.changed({"keep_inf_nan": 1})


class Product(Struct, frozen=True, array_like=True):
    """Recordings store this, so a replay does not depend on the tables below."""

    name: str
    """The architecture's name, if no part was named."""
    arch: str
    cube_cores: int
    keeps_inf_nan: bool
    """The float overflow mode in which the runtime starts the device: CTRL bit 48."""

    @property
    def profile(self) -> Profile:
        return PROFILES[self.arch]

    @property
    def vector_cores(self) -> int:
        return 2 * self.cube_cores

    @property
    def cores(self) -> int:
        return self.vector_cores + self.cube_cores

    @property
    def part_name(self) -> str:
        """What the runtime calls the chip."""
        return _USUAL_PARTS.get(self.name, self.name)

    @property
    def l2_bytes(self) -> int:
        name = self.part_name
        return next(size for form, size in _L2_MEGABYTES if re.search(form, name)) << 20

    @property
    def registers(self) -> Registers:
        """Those of a core that no kernel has run on."""
        return _KEEPING_INF_NAN if self.keeps_inf_nan else DEFAULT_REGISTERS


_950_PARTS = {
    4: "0z",
    8: "0x 0y",
    28: "71 72 73 74 75 76 77 78 79 7b 7bx 7c 7d",
    32: "81 81x 82 82x 83 84 85 86 87 88 89 8b",
    36: "91 92 95 96 99 A1 A2",
}
_PARTS = (
    (DAV_2201, "910B", {20: "3 4 4-1", 24: "1 2 2C"}),
    (DAV_2201, "910_93", {20: "62 63 72", 24: "81 82 91 92"}),
    (DAV_3510, "350_35", {14: "4f", 16: "5e"}),
    *((DAV_3510, series, _950_PARTS) for series in ("950PR_95", "950DT_95", "950_95", "910_95")),
)
"""The start of each series' names, and their endings by number of cube cores."""

_USUAL_PARTS = {
    "dav-3510": "Ascend950PR_9589",
    "dav-2201": "Ascend910B1",
    "dav-3002": "Ascend310B1",
    "dav-2002": "Ascend310P3",
    "dav-2002-vec": "Ascend310P3",
    "dav-1001": "Ascend910A",
}
_L2_MEGABYTES = (
    (r"310B", 4),
    (r"310P|_950z", 16),
    (r"910A|_950[xy]", 32),
    (r"_354f", 56),
    (r"_355e", 64),
    (r"910B4$|_957d", 96),
    (r"_95[78][3478bc]", 112),
    (r"_95", 128),
    (r"910B4-1|_936", 168),
    (r"910", 192),
)
"""The first pattern that a part's name holds counts."""

_FAMILIES = (
    (r"ascend(950(pr|dt)?|910_95)", "dav-3510"),
    (r"ascend910(b|_93)", "dav-2201"),
    (r"ascend310b\d?", "dav-3002"),
    (r"ascend310p\d?", "dav-2002"),
    (r"ascend910(a|proa|prob|premiuma)?", "dav-1001"),
)


def _key(name: str) -> str:
    return name.lower().replace("_", "-")


def _product(name: str, profile: Profile, cube_cores: int) -> Product:
    # The older architectures have only the saturating mode.
    return Product(name, profile.name, cube_cores, profile in (DAV_3510, DAV_2201))


_USUAL = {
    name: _product(name, one, 32 if one is DAV_3510 else 24) for name, one in PROFILES.items()
}
_NAMED = {
    _key(f"Ascend{series}{ending}"): _product(f"Ascend{series}{ending}", profile, cube_cores)
    for profile, series, parts in _PARTS
    for cube_cores, endings in parts.items()
    for ending in endings.split()
}
DEFAULT_PRODUCT = _USUAL[DAV_3510.name]
MAX_CUBE_CORES = max(product.cube_cores for product in _NAMED.values())


def product_named(name: str) -> Product:
    """A part, or the usual part of an architecture or a family, in any letter case."""
    lowered = name.lower()
    arch = next((arch for form, arch in _FAMILIES if re.fullmatch(form, lowered)), lowered)
    if product := _USUAL.get(arch) or _NAMED.get(_key(name)):
        return product
    raise ValueError(
        f"unknown architecture {name!r}: use {', '.join(PROFILES)} "
        "or a product name such as Ascend910B4"
    )
