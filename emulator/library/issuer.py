"""All that a pure lowering may know and do. A `Kernel` does it at once; a `Planner` notes it."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Literal

from msgspec import Struct, structs

from emulator.isa.state import WriteRegisters
from emulator.library.tensor import Tensor
from emulator.machine.instruction import Operation, Payload
from emulator.machine.memory import Memory, Operand
from emulator.machine.products import Product
from emulator.machine.profiles import Pipe, Profile, Space
from emulator.machine.registers import Number, Registers
from emulator.machine.reporter import Reporter
from emulator.machine.reserves import option_for
from emulator.machine.settings import Settings

Fact = Literal[
    "set_mask", "set_pad_value", "set_atomic_type", "ignores_user_sync", "has_cube_service"
]
"""What a kernel has done so far that changes how later calls are lowered."""


class Context(Struct, frozen=True):
    """Beside the registers and the arguments, everything that decides a plan."""

    product: Product
    settings: Settings
    pipes: tuple[Pipe, ...]
    is_cube: bool
    has_both_kinds: bool
    """Whether a block has a cube core and vector cores."""
    is_mixed: bool
    freed_ub: tuple[str, ...]
    facts: frozenset[Fact] = frozenset()

    def knowing(self, fact: Fact) -> Context:
        return structs.replace(self, facts=self.facts | {fact})


class Issuer(ABC):
    context: Context
    profile: Profile
    is_cube: bool

    @property
    @abstractmethod
    def registers(self) -> Registers: ...

    @property
    @abstractmethod
    def api(self) -> str:
        """The call's name as the program spells it, for messages only."""

    @abstractmethod
    def memory(self, space: Space) -> Memory:
        """A local memory: this core's, or that of the block's other kind of core."""

    @abstractmethod
    def run(self, op: Operation, *operands: Operand, value: Payload = None) -> object:
        """Issue an instruction that touches memory."""

    @abstractmethod
    def issue(self, op: Operation) -> object:
        """Issue an instruction that touches none."""

    @abstractmethod
    def report(
        self, code: str, message: str, *, notes: tuple[str, ...] = (), help: str = ""
    ) -> None:
        """A finding at the current call. The kernel goes on."""

    @abstractmethod
    def with_kernel(self, step: Callable[..., object], *tensors: Tensor) -> None:
        """A step that needs the running `Kernel`, or where `tensors` really lie: it gets both.
        Nothing after it may depend on its outcome."""

    @abstractmethod
    def remember(self, fact: Fact) -> None: ...

    def knows(self, fact: Fact) -> bool:
        return fact in self.context.facts

    def usable(self, space: Space) -> int:
        return self.profile.usable(space, self.context.freed_ub)

    def limit(self, space: Space) -> int:
        return self.profile.limit(space, self.context.freed_ub)

    def owns(self, space: Space) -> bool:
        """Whether this kind of core has the memory."""
        return space in (Space.GM, Space.SPR) or (space is not Space.UB) == self.is_cube

    def set_registers(self, **values: Number) -> None:
        self.issue(WriteRegisters(values))
        if "atomic_type" in values or "ctrl" in values:
            self.remember("set_atomic_type")
            self.with_kernel(lambda kernel: kernel.note_atomic_setter())

    def skip(self, needed: str) -> None:
        """The current call is for the other kind of core."""
        if not self.context.has_both_kinds:
            self.with_kernel(lambda kernel: _report_skipped(kernel, needed))

    def lacks(self, what: str) -> None:
        """Report what this product lacks. The call goes on, so one cause gives one finding."""
        self.report(
            "not-on-arch",
            f"{what} does not exist on {self.profile.name}",
            help="choose the product with --arch; `ascdbg apis` lists what each one has",
        )

    def use_reserve(self, has_other_forms: bool = False) -> None:
        """The current call works in the library's part of UB's top."""
        if "asc" in self.context.freed_ub:
            self.report(
                "not-on-arch",
                f"on {self.profile.name} {'this form of ' * has_other_forms}`{self.api}` needs "
                f"the UB that {option_for('asc')} gives away",
                notes=("the vendor's compiler refuses the call",),
                help=f"{'use another form, or ' * has_other_forms}build without the option",
            )

    def assume(self, message: str) -> None:
        self.report("assumption", message, notes=("the vendor's documents leave this open",))

    def follows_source(self, message: str) -> None:
        """Where the vendor's library does not do what its page says."""
        why = "the vendor's page says otherwise, but a device runs the library's source"
        self.report("assumption", message, notes=(why,))


def _report_skipped(kernel: Reporter, needed: str) -> None:
    kind, site = "cube" if kernel.task.is_cube else "vector", kernel.call.site
    findings = kernel.machine.findings
    finding = findings.report(
        "not-on-arch",
        f"`{site.api}` needs {needed}, which a {kind} core lacks",
        [kernel.here()],
        help="launch the kernel with a kernel type that has both kinds of core",
    )
    findings.share_fix(finding, "both kinds of core", f"{site.place} is skipped too")
