"""A kernel launch, and how its blocks map onto physical cores."""

from __future__ import annotations

from typing import Literal

from msgspec import Struct

from emulator.machine.declarations import Declarations
from emulator.machine.events import Value
from emulator.machine.instruction import Task
from emulator.machine.products import Product
from emulator.machine.sites import Site

MAX_BLOCKS = 65535


class Launch(Struct, frozen=True):
    name: str
    site: Site
    """The kernel's definition."""
    blocks: int
    cubes: Literal[0, 1] = 0
    """Cube cores per block."""
    vectors: Literal[0, 1, 2] = 1
    """Vector cores per block."""
    mixed: bool = False
    """Declared `__mix__`, which cross-core synchronisation asks for."""
    auto_sync: bool = True
    arguments: dict[str, Value] = {}
    constants: dict[str, Value] = {}
    """Module-level values that the kernel can see."""
    stops: dict[str, tuple[int, ...]] = {}
    """For each C++ file of the program, the lines at which a core can stop."""
    declarations: Declarations | None = None
    """Of a C++ program. A recording leaves them out while they stay the same."""
    memory_names: dict[int, str] = {}
    """What this kernel calls memories that outlast it, by their ids."""
    freed_ub: tuple[str, ...] = ()
    """The reserves of UB that the kernel was compiled without."""

    def block_index(self, task: Task) -> int:
        """GetBlockIdx: the two vector cores of a mixed block count separately."""
        return task.block * (1 if task.is_cube else self.vectors) + task.sub_block

    def slots(self, product: Product) -> int:
        """How many blocks fit on the device at once."""
        return product.cube_cores if self.cubes else product.vector_cores // self.vectors

    def cores_of(self, block: int, product: Product) -> list[int]:
        """The block's vector cores, then its cube core. Cube cores are numbered last."""
        slot = block % self.slots(product)
        first = slot * (2 if self.cubes else self.vectors)
        return [*range(first, first + self.vectors), *[product.vector_cores + slot] * self.cubes]


class LaunchEnded(BaseException):
    """A launch cannot go on, and a finding says why. No `except Exception` may swallow it."""
