"""Handing out local memory."""

from __future__ import annotations

from emulator.library.kernel import Kernel
from emulator.library.refusals import BadArgument
from emulator.machine.findings import Finding
from emulator.machine.memory import Buffer
from emulator.machine.profiles import ALIGNMENT, BLOCK, Space


def round_up(value: int, multiple: int) -> int:
    return -(-value // multiple) * multiple


class Arena:
    """Hands out consecutive ranges of one memory, up to a limit."""

    def __init__(self, kernel: Kernel, space: Space, start: int, end: int | None = None) -> None:
        self._kernel, self.space = kernel, space
        self.start = self.next = start
        self.end = kernel.usable(space) if end is None else end
        self._is_pool = end is not None
        self._overflow: tuple[Finding, str] | None = None
        """The first report of a buffer that does not fit, and its first note as it was."""

    def take(self, length: int, name: str = "", grid: int = BLOCK) -> Buffer:
        kernel = self._kernel
        if length < 0:
            kernel.refuse(BadArgument(f"a buffer cannot be {length} bytes long"))
        start = round_up(self.next, grid)
        self.next = start + round_up(max(length, 0), BLOCK)
        buffer = kernel.buffer(self.space, start, self.next - start, name)
        if self.next <= self.end or not kernel.owns(self.space):
            return buffer
        if not self._is_pool and self.next <= kernel.limit(self.space):
            kernel.assume(
                f"`{buffer.name}` reaches into the {self.space.name} "
                "that some library calls overwrite"
            )
        else:
            self._report_overflow(buffer)
        return buffer

    def _report_overflow(self, buffer: Buffer) -> None:
        kernel, findings = self._kernel, self._kernel.machine.findings
        whole = "its pool" if self._is_pool else f"{self.space.name} on {kernel.profile.name}"
        finding = findings.report(
            "out-of-bounds",
            f"`{buffer.name}` does not fit in {whole}",
            [kernel.here("")],
            notes=[f"it ends at byte {self.next:,}, and the limit is {self.end:,}"],
            help="use smaller tiles or fewer buffers",
        )
        if self._overflow is None and finding.count == 1:
            self._overflow = finding, finding.notes[0]
        elif self._overflow:
            first, note = self._overflow
            first.notes[0] = f"{note}; the last buffer ends at byte {self.next:,}"
        fix = "more room", self if self._is_pool else buffer.memory
        findings.share_fix(finding, fix, f"`{buffer.name}` does not fit either")


class StaticArrays:
    """Arrays declared in a local memory, as `__ubuf__ float x[64]` is. A declaration is one
    array however often it is reached; other allocators start after them."""

    def __init__(self, kernel: Kernel) -> None:
        self._kernel = kernel
        self._arenas: dict[Space, Arena] = {}
        self._declared: dict[object, Buffer] = {}

    def arena(self, space: Space) -> Arena:
        if space not in self._arenas:
            self._arenas[space] = Arena(self._kernel, space, 0)
        return self._arenas[space]

    def declare(self, declaration: object, space: Space, length: int, name: str = "") -> Buffer:
        if declaration not in self._declared:
            self._declared[declaration] = self.arena(space).take(length, name, ALIGNMENT[space])
        return self._declared[declaration]


def local_mem_allocator(kernel: Kernel, space: Space) -> Arena:
    return Arena(kernel, space, kernel.part(StaticArrays).arena(space).next)
