"""Recordings name memories by number, so a new kind of memory must move none."""

import subprocess
import sys
from enum import IntEnum

from emulator.machine.machine import FIRST_ALLOCATION, local_memory_info
from emulator.machine.products import MAX_CUBE_CORES
from emulator.machine.profiles import DAV_3510, Space

WITH_MORE_SPACES = """
from enum import IntEnum
from emulator.machine import profiles
names = [space.name for space in profiles.Space]
profiles.Space = IntEnum("Space", [*names, "NEW", "NEWER"], start=0)
from emulator.frontends.cpp.addresses import FileScopeArrays
from emulator.machine.machine import local_memory_info
print(local_memory_info(profiles.DAV_3510, 1, profiles.Space.UB).id)
print(FileScopeArrays().declare(profiles.Space.UB, 32, "array"))
"""


def test_ids_and_pointers_stay_when_spaces_are_added():
    done = subprocess.run([sys.executable, "-c", WITH_MORE_SPACES], capture_output=True, check=True)
    assert [*map(int, done.stdout.split())] == [37, (3 << 44) + (64 << 32)]


def test_no_two_memories_share_an_id_even_in_spaces_to_come():
    spaces = IntEnum("Spaces", [f"SPACE_{n}" for n in range(1, len(Space) + 8)])

    class Roomy:
        sizes = dict.fromkeys(spaces, 0)

    profile, cores = Roomy(), 3 * MAX_CUBE_CORES
    ids = [local_memory_info(profile, core, space).id for core in range(cores) for space in spaces]
    ids += [
        local_memory_info(DAV_3510, core, space).id
        for core in range(cores)
        for space in DAV_3510.sizes
    ]
    assert len(set(ids)) == len(ids)
    assert not any(FIRST_ALLOCATION <= key < 1 << 40 for key in ids)
