"""The unit flag: a bit per fractal of L0C, by which Mmad and Fixpipe take turns.

The bits are followed in program order. Where one makes a pipe wait for the other, the two are
ordered with one of the emulator's own flags.
"""

from __future__ import annotations

from functools import lru_cache

from emulator.isa.cube.fractals import RESULT_ROW, SIDE
from emulator.isa.sync import SetFlag, WaitFlag
from emulator.library.issuer import Issuer
from emulator.library.kernel import Kernel
from emulator.library.refusals import BadArgument
from emulator.library.tensor import Tensor
from emulator.machine.layout import Layout
from emulator.machine.profiles import Pipe

UNIT_FLAG = 30
KEEP, HAND_OVER = 2, 3
_UNIT = SIDE * RESULT_ROW
_MOST_UNITS = 256


def checked_mode(mode: int) -> int:
    if mode not in (0, KEEP, HAND_OVER):
        raise BadArgument(f"`unit_flag` is {mode}; it takes 0, {KEEP} or {HAND_OVER}")
    return mode


@lru_cache(maxsize=1024)
def _units(layout: Layout, address: int) -> int:
    """A bit for each fractal that an access touches."""
    starts, ends = layout.runs
    first = ((starts + address) // _UNIT).clip(0, _MOST_UNITS)
    beyond = (-(-(ends + address) // _UNIT)).clip(0, _MOST_UNITS)
    bits = 0
    for low, high in set(zip(first.tolist(), beyond.tolist(), strict=True)):
        bits |= (1 << high) - (1 << low)
    return bits


def take_turn(
    issuer: Issuer, pipe: Pipe, mode: int, layouts: list[Layout], places: list[Tensor]
) -> None:
    """Call this just before issuing what writes (M) or reads (FIX) these parts of L0C."""

    def take(kernel: Kernel, *found: Tensor) -> None:
        units = 0
        for layout, place in zip(layouts, found, strict=True):
            units |= _units(layout, place.address)
        kernel.part(UnitFlags).take(pipe, mode, units)

    issuer.with_kernel(take, *places)


class UnitFlags:
    def __init__(self, kernel: Kernel) -> None:
        self._kernel = kernel
        self._full = 0
        self._handed_to = {Pipe.M: 0, Pipe.FIX: 0}
        """Per pipe, the fractals handed to it since it last waited for the other."""

    def clear(self) -> None:
        self._full = 0

    def take(self, pipe: Pipe, mode: int, units: int) -> None:
        kernel, other = self._kernel, Pipe.FIX if pipe is Pipe.M else Pipe.M
        blocked = units & (self._full if pipe is Pipe.M else ~self._full)
        if blocked:
            self._report(pipe, ((blocked & -blocked).bit_length() - 1) * _UNIT)
        if blocked or units & self._handed_to[pipe]:
            kernel.issue(SetFlag(other, pipe, UNIT_FLAG))
            kernel.issue(WaitFlag(other, pipe, UNIT_FLAG))
            self._handed_to[pipe] = 0
        if mode == HAND_OVER:
            self._full = self._full | units if pipe is Pipe.M else self._full & ~units
            self._handed_to[other] |= units

    def _report(self, pipe: Pipe, address: int) -> None:
        partner, verb = ("fixpipe", "emptied") if pipe is Pipe.M else ("mmad", "filled")
        self._kernel.report(
            "deadlock",
            f"this waits on the unit flag of L0C {address:#x}, which no {partner} has {verb}",
            notes=("unit flags are followed in program order",),
            help=f"give the last {partner} on these fractals `unit_flag={HAND_OVER}`",
        )
