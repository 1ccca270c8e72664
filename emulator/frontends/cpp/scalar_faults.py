"""Words what compiler/label_hooks.h finds as it follows a kernel's scalars."""

from __future__ import annotations

import re
import struct
from enum import IntEnum
from functools import cached_property
from typing import NamedTuple

from emulator.frontends.cpp.calls import Forwarded
from emulator.frontends.cpp.child import Message
from emulator.frontends.cpp.compiler.spots import Sign, Spot, descend
from emulator.frontends.cpp.compiler.symbols import Local, Operation, Use
from emulator.frontends.cpp.sites import Sites, qualified_name
from emulator.frontends.cpp.values import Scope, bare_name
from emulator.frontends.overflows import NEGATIVE_HELP, Overflow, Overflows
from emulator.library.copies.arrays import pads_with_constant
from emulator.library.copies.params import NdDmaConfig, NdDmaParams
from emulator.library.given_sizes import report_never_given
from emulator.library.kernel import Kernel
from emulator.machine.findings import FindingSite, at_site
from emulator.machine.sites import MOST_CALLERS, Caller, Site

_REPORT = struct.Struct("<16s16s16sQ6I" + 2 * f"I{4 * MOST_CALLERS}s")
_NO_SIZE = (1 << 29) - 1
"""In place of a variable: the size of a tensor that was given none."""
_PURPOSES: dict[int, str] = {
    Use.ADDRESS: "an address",
    Use.BRANCH: "a branch",
    Use.DIVISOR: "a divisor",
    Use.STORED: "a stored value",
    Use.LOOP_COUNT: "a loop's count",
    Use.LENGTH: "a length",
    Use.INDEX: "an index",
}
_WIDEN = "compute in a wider type: cast an operand first, as in `static_cast<int64_t>(a) * b`"
_KEEP_WIDE = (
    "keep the value in a wider type; if a call's own parameter or field is too narrow, "
    "split the work or use a form with wider ones"
)


class Fault(IntEnum):
    OVERFLOWED = 0
    WRAP_USED = 1
    UNSET_USED = 2
    PAST_ARRAY = 3


class _Report(NamedTuple):
    """A `Report` of label_hooks.h."""

    truth: int
    used_truth: int
    used: int
    bits: int
    use: int
    subject: int
    offset: int
    width: int
    sign: int
    operation: int
    of_subject: bytes
    of_use: bytes
    """As `Message.callers`."""


class ScalarFaults:
    def __init__(self, kernel: Kernel, sites: Sites) -> None:
        self._kernel, self._sites, self._symbols = kernel, sites, sites.symbols
        self.unset_padding: list[tuple[_Report, Site]] = []
        """Of the NDDMA copy that comes next. It is a fault only if that copy pads."""

    @cached_property
    def overflows(self) -> Overflows:
        return self._kernel.part(Overflows)

    def report(self, message: Message) -> None:
        self.word(message.number, message.body, message.address.to_bytes(4, "little"))

    def word(self, fault: int, details: bytes, place: bytes) -> None:
        fields = _REPORT.unpack_from(details)
        wide = (int.from_bytes(each, "little", signed=True) for each in fields[:3])
        callers = (places[: 4 * count] for count, places in (fields[-4:-2], fields[-2:]))
        report = _Report._make([*wide, *fields[3:-4], *callers])
        site = self.site_at(place + report.of_use)
        if fault == Fault.OVERFLOWED:
            self.overflows.happened(self._overflow(report))
        elif fault == Fault.WRAP_USED:
            purpose = self._purpose(report.use)
            values = "" if "address" in purpose else f"{report.used} instead of {report.used_truth}"
            self.overflows.used(self._overflow(report), site, purpose, values)
        elif fault != Fault.UNSET_USED:
            self._past_array(report, site)
        elif self._purpose(report.use) == "the argument `constantValue`":
            self.unset_padding.append((report, site))
        else:
            self._unset(report, site)

    def settle_padding(self, copy: Forwarded, scope: Scope, body: bytes) -> None:
        waiting, self.unset_padding = self.unset_padding, []
        if pads_with_constant(*copy.structures(scope, body, NdDmaParams, NdDmaConfig)):
            for report, site in waiting:
                self._unset(report, site)

    def _purpose(self, use: int) -> str:
        if use in _PURPOSES:
            return _PURPOSES[use]
        name, is_address = self._symbols.arguments[use - len(Use)]
        return f"the address of `{name}`" if is_address else f"the argument `{name}`"

    def _overflow(self, report: _Report) -> Overflow:
        is_signed, width = report.sign == Sign.SIGNED, report.width
        value = report.bits - (report.bits >> (width - 1) << width if is_signed else 0)
        is_narrowing = report.operation == Operation.CONVERT
        help = _KEEP_WIDE if is_narrowing or width < 32 else _WIDEN
        return Overflow(
            self.site_at(report.subject.to_bytes(4, "little") + report.of_subject),
            report.truth,
            value,
            f"{'' if is_signed else 'u'}int{width}_t",
            is_narrowing,
            NEGATIVE_HELP if report.truth < 0 and not is_signed else help,
        )

    def site_at(self, places: bytes) -> Site:
        """The innermost first."""
        return self._sites.call(int.from_bytes(places[:4], "little"), callers=places[4:])

    def at(self, site: Site, label: str) -> FindingSite:
        return at_site(site, label, self._kernel.machine.tick, self._kernel.task)

    def _declared(self, local: Local, use: Site, name: str, remark: str = "") -> list[FindingSite]:
        if not local.line:
            return []
        label, tick = f"`{name}` is declared here{remark}", self._kernel.machine.tick
        return [FindingSite(local.file, local.line, label, tick, stack=self._callers(local, use))]

    def _callers(self, local: Local, use: Site) -> tuple[Caller, ...]:
        """Of the function that declares a variable. None are known once it has returned."""
        owners = {
            qualified_name(function)
            for function in self._symbols.functions
            if function.file == local.file
            if any(variable.line == local.line for variable in function.variables)
        }
        names = [use.function, *(caller.function for caller in use.stack)]
        return next((use.stack[depth:] for depth, name in enumerate(names) if name in owners), ())

    def _unset(self, report: _Report, site: Site) -> None:
        if report.subject == _NO_SIZE:
            self._no_size(report, site)
        else:
            self._unset_variable(report, site)

    def _no_size(self, report: _Report, site: Site) -> None:
        asked = self._sites.call(report.offset)
        sites = [self.at(site, f"the size decides {self._purpose(report.use)}")]
        if (asked.file, asked.line) != (site.file, site.line):
            sites.append(self.at(asked, "it is read here"))
        report_never_given(self._kernel, "GetSize", sites)

    def _unset_variable(self, report: _Report, site: Site) -> None:
        local, findings = self._symbols.locals[report.subject], self._kernel.machine.findings
        *outer, part = descend(self._symbols.types, Spot(local.type, report.offset, local.name))
        # The items of an array are one cause, and so is a member of each of a class's objects.
        owners = (self._symbols.types[each.type] for each in outer)
        owner = next((bare_name(each) for each in owners if each.is_users and each.name), "")
        member = re.sub(r"^\w+|\[\d+\]", "", part.name)
        cause = owner or (local.file, local.line, local.name), member
        if findings.recurs("uninit-read", cause):
            return
        purpose = self._purpose(report.use)
        remark = "" if outer else ", without a value"
        findings.report(
            "uninit-read",
            f"nothing has set `{part.name}`, and it decides {purpose}",
            [
                self.at(site, f"decides {purpose}"),
                *self._declared(local, site, local.name, remark),
            ],
            cause=cause,
            notes=["it is 0 here; on a device it is whatever the stack or a register held"],
            help=f"give `{part.name}` a value on every path that leads here",
        )

    def _past_array(self, report: _Report, site: Site) -> None:
        local, types = self._symbols.locals[report.subject], self._symbols.types
        offset, size, length, is_write = report.truth, report.used_truth, report.used, report.use
        item = types[local.type]
        while item.kind == "array":
            item = types[item.target]
        unit, step = ("element", item.size) if 0 < size <= item.size else ("byte", 1)
        first, last = offset // step, (offset + size - 1) // step
        span = f"{unit} {first}" if first == last else f"{unit}s {first} to {last}"
        name = f"`{local.name}`" if local.name else "an array"
        variable = local.name.partition(".")[0].partition("[")[0]
        self._kernel.machine.findings.report(
            "out-of-bounds",
            f"the kernel {'writes' if is_write else 'reads'} {span} of {name}, "
            f"which has {length // step} {unit}s on its stack",
            [self.at(site, ""), *self._declared(local, site, variable)],
            notes=["the write is skipped" if is_write else "the read gives 0"],
            help="check the index, or make the array longer",
        )
