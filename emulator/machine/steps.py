"""The steps inside an instruction that stands for many: a register function's calls, the accesses
of SIMT threads, or a run of scalar accesses. Steps count from 1."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from emulator.machine.dtypes import Array, DType
from emulator.machine.instruction import Access
from emulator.machine.memory import Memory

SAME_CALL = -1
"""In place of a site: the step only numbers a further result of the call before it."""
REGISTER_BYTES = 256
REGISTER_NUMBER = "ascdbg_record"

Written = Callable[[Memory], Array | None]
"""Whether each byte of a memory is defined; None if all are."""


class Touch(NamedTuple):
    """Some loads or stores, with their elements in the order of `access.steps`."""

    access: Access
    values: Array | None = None
    """For a store, what it wrote to each element, even if a later step overwrote that."""


class Register(NamedTuple):
    """A value that a step made. Each array has an entry for each byte of a vector register."""

    step: int
    data: Array
    """For a mask, 0 or 1."""
    dtype: DType
    defined: Array
    enabled: Array
    """By the mask of the call."""
    is_mask: bool = False


class Sources(NamedTuple):
    """What some part of a step's result was computed from."""

    registers: Mapping[int, Array] = {}
    """By the number of each value, the indexes of its bytes."""
    memory: Sequence[tuple[Access, Array]] = ()
    """Loads, each with indexes into its elements."""
    origins: tuple[int, ...] = ()
    """Scalar reads outside the instruction, as in `Instruction.origins`."""
    scalars: tuple[float, ...] = ()
    """The numbers that the call was given."""


class Steps:
    """One execution, taken apart for a debugger."""

    def __init__(self, sites: Array, touches: list[Touch], threads: Array | None = None) -> None:
        self.sites, self.threads = sites, threads
        """For each step, the id of its site, and its thread."""
        self.touches = touches
        """Every load and store, also those that `Operation.accesses` leaves out."""

    def register(self, number: int) -> Register | None:
        """A variable holds the number of its value, in the member `REGISTER_NUMBER`."""
        return None

    def made_by(self, step: int) -> Sequence[int]:
        """The numbers of the values."""
        return ()

    def made_from(self, number: int, part: Array) -> Sources:
        """For some bytes of a value."""
        return Sources()

    def stored_from(self, store: Access, elements: Array) -> Sources:
        """For some elements of a touch, all of one step."""
        return Sources()
