"""Turns the traces of compiler/vector_functions.h into instructions."""

from __future__ import annotations

import struct
from collections.abc import Iterable, Iterator
from itertools import accumulate, pairwise
from typing import Any, NamedTuple

import numpy as np

from emulator.frontends.cpp.addresses import Addresses, BadAddress, is_device
from emulator.frontends.cpp.child import Message
from emulator.frontends.cpp.compiler.symbols import Element
from emulator.frontends.cpp.register_declarations import argument_of, arguments_of, numbered_calls
from emulator.frontends.cpp.sites import Sites
from emulator.isa.debugging import DebugBarrier
from emulator.isa.register.function import Recent, RegisterFunction
from emulator.isa.register.operation import Skipped, described
from emulator.isa.register.ordering import Barrier, ScalarLoad, ScalarStore
from emulator.isa.register.plan import MAX_STEPS, Trace, registers_in, shape_of
from emulator.isa.register.ports import AR, Link, Number, Port, Settings, Window
from emulator.isa.register.preview import Preview
from emulator.library.copies.moves import ceil_div
from emulator.library.kernel import Kernel
from emulator.library.refusals import BadArgument, Refusal, within
from emulator.library.register.declaring import Argument, Call, Use
from emulator.library.vector import results
from emulator.library.whole_tensors import print_dump
from emulator.machine.dtypes import DTYPES, UINT8
from emulator.machine.memory import Operand
from emulator.machine.profiles import Pipe, Space
from emulator.machine.sites import LIVE_SITES, Site

KEPT_RECORDS = 4096
"""Of a function that passes the limit, so many calls run and can be debugged."""

_SCALAR_LOAD, _SCALAR_STORE = -1, -2
_BY_SCOPE, _CUT_OFF, _TOO_LONG = 1, 2, 4
_NO_ARGUMENT, _IS_LINK, _SPECIAL_REGISTER = 0xFF, 0x80, 0x7F
_CALL_SITE = struct.Struct("<III8B12s4s4s4s")
_SIZES = struct.Struct("<III")
_AWAIT_VECTORS = DebugBarrier(Pipe.V, is_for_print=False)
_NO_ANSWER = bytes(8)
"""Ends an answer that came from no scalar read."""
_ELEMENT_NAMES: dict[int, str] = {Element.INTEGER: "int", Element.FLOAT: "float"}
_KINDS = {"Vector": "vector", "Mask": "mask", "Link": "unaligned", "Number": "number"}


class _Body(NamedTuple):
    """A trace as the child sends it. Its records name sites by the numbers of `CallSites`."""

    records: bytes
    words: bytes
    numbers: bytes
    pointers: list[int]

    @classmethod
    def of(cls, data: bytes) -> _Body:
        borders = list(accumulate(_SIZES.unpack_from(data), initial=_SIZES.size))
        records, words, numbers = (data[start:end] for start, end in pairwise(borders))
        return cls(records, words, numbers, memoryview(data[borders[-1] :]).cast("Q").tolist())


class CallSites:
    """The calls inside one process's register functions, and the functions made of them."""

    def __init__(self) -> None:
        self._numbers: dict[tuple[str, Site, bytes], int] = {}
        self._known: list[tuple[str, int]] = []
        self._chains: dict[str, int] = {}
        self._functions = Recent[RegisterFunction](1 << 25)

    def number(self, operation: str, site: Site, about: bytes) -> int:
        if (operation, site, about) not in self._numbers:
            self._numbers[operation, site, about] = len(self._known)
            self._known.append((operation, site.id))
        return self._numbers[operation, site, about]

    def chain(self, operation: str) -> int:
        return self._chains.setdefault(operation, len(self._chains) + 1)

    def renumbered(self, body: _Body) -> tuple[Trace, tuple[int, ...]]:
        """With only the sites that it uses, and the id of each."""
        records = np.frombuffer(body.records, np.uint32).reshape(-1, 2).copy()
        used = np.flatnonzero(np.bincount(records[:, 0]))
        records[:, 0] = np.searchsorted(used, records[:, 0])
        operations, sites = zip(*(self._known[number] for number in used), strict=True)
        return Trace(operations, records.tobytes(), body.words), sites

    def function(self, body: _Body) -> RegisterFunction:
        key = body.records, body.words
        known = self._functions.get(key)
        if known is None:
            trace, sites = self.renumbered(body)
            known = RegisterFunction(trace.operations, sites, trace.records, trace.words)
            self._functions.keep(key, known, len(body.records) + len(body.words) + (1 << 14))
        return known


class RegisterServer:
    """Serves one core."""

    def __init__(
        self, kernel: Kernel, sites: Sites, addresses: Addresses, calls: CallSites
    ) -> None:
        self._kernel, self._sites, self._addresses, self._calls = kernel, sites, addresses, calls
        self._preview: Preview | None = None

    def _site(self, message: Message, api: str) -> Site:
        """The compiler synchronises no access through a pointer."""
        return self._sites.call(message.place, api, True, "", message.callers)

    def describe(self, message: Message) -> bytes:
        """Answers the first use of a call at some place."""
        number, *about = memoryview(message.body).cast("q")
        call = numbered_calls()[number] if number >= 0 else None
        site = self._site(message, call.spelling if call else ("load", "store")[number < -1])
        try:
            if not message.number:
                raise BadArgument(
                    f"`{site.api}` is called outside any register function",
                    "put it in a `__simd_vf__` function, or in a `__VEC_SCOPE__` block",
                )
            given = arguments_of(call, about) if call else {}
            use = self._use(call, given, site) if call else _scalar_access(number, *about)
            operation = described(use.operation)
            number = self._calls.number(operation, site, message.body)
            chain = self._calls.chain(operation) if use.operation.can_chain() else 0
            return _answer(number, chain, operation, use, given.values()) + _NO_ANSWER
        except Refusal as refusal:
            self._kernel.at(site)
            self._kernel.stop(refusal.code, str(refusal), help=refusal.help)

    def _use(self, call: Call, given: dict[str, Any], site: Site) -> Use:
        try:
            return call.use(given)
        except BadArgument as refusal:
            self._kernel.at(site)
            self._kernel.refuse(refusal)
            return Use(Skipped())

    def issue(self, message: Message) -> None:
        kernel = self._kernel
        kernel.at(self._site(message, ("asc_vf_call", "__VEC_SCOPE__")[message.number & _BY_SCOPE]))
        kernel.origins, self._preview = message.origins, None
        if kernel.is_cube:
            return kernel.skip("the vector unit")
        if "register_functions" not in kernel.profile.features:
            kernel.lacks("a register function")
        body = _Body.of(message.body)
        op, pointers, numbers = self._calls.function(body), body.pointers, body.numbers
        if message.number & _CUT_OFF:
            op = _beginning(op, KEPT_RECORDS if message.number & _TOO_LONG else MAX_STEPS)
            pointers, numbers = pointers[: op.plan.operand_count], numbers[: 8 * op.plan.numbers]
            kernel.lines = kernel.lines and kernel.lines.up_to(op.plan.steps)
        if (operands := self._operands(op, pointers)) is not None:
            kernel.machine.watch_registers()
            kernel.run(op, *operands, value=numbers)
        if message.number & _CUT_OFF:
            kernel.issue(_AWAIT_VECTORS)

    def _operands(self, op: RegisterFunction, pointers: list[int]) -> tuple[Operand, ...] | None:
        operands: list[Operand] = []
        for pointer in pointers:
            try:
                operands.append(self._in_ub(pointer))
            except Refusal as refusal:
                record = op.plan.first_records[len(operands)]
                self._kernel.at(LIVE_SITES[op.sites[op.plan.sites[record]]])
                self._kernel.refuse(refusal)
                return None
        if op.plan.uses_ar:
            operands.append(results.register(self._kernel, results.AR).operand)
        return tuple(operands)

    def _in_ub(self, pointer: int) -> Operand:
        if not is_device(pointer):
            raise BadAddress(
                f"this pointer does not point into UB: its address is {pointer:#x}",
                "take it from a LocalTensor, as `(__ubuf__ T*)tensor.GetPhyAddr()`",
            )
        buffer, address = self._addresses.operand(pointer)
        if buffer.memory.space is not Space.UB:
            raise BadArgument(
                f"a register function reaches only UB, and `{buffer.name}` is in"
                f" {buffer.memory.space.name}",
                "copy the data to UB first",
            )
        return buffer, address

    def peek(self, message: Message) -> bytes:
        """Some of UB, as the running function will see it. Once that has stored anything there,
        the body is what it has traced since the last. Waiting for the vector pipe adds no order."""
        kernel, start, length = self._kernel, message.address, message.number
        if kernel.is_cube:
            return bytes(length) + _NO_ANSWER
        if kernel.core.queues[Pipe.V]:
            kernel.at(self._site(message, "load"))
            kernel.issue(_AWAIT_VECTORS)
        memory = kernel.memory(Space.UB).data
        if message.body:
            self._preview = self._go_on(
                self._preview or self._new_preview(), _Body.of(message.body)
            )
            memory = self._preview.memory
        return memory[start : start + length].tobytes().ljust(length, b"\0") + _NO_ANSWER

    def _new_preview(self) -> Preview:
        ar = results.register(self._kernel, results.AR)
        return Preview(self._kernel.memory(Space.UB).data, ar.buffer.memory.read(ar.address, 8))

    def _go_on(self, preview: Preview, body: _Body) -> Preview:
        if body.records:
            addresses = tuple(np.array(body.pointers, np.uint64).astype(np.int32).tolist())
            trace, _ = self._calls.renumbered(body)
            preview.go_on(trace, addresses, body.numbers, self._kernel.registers)
        return preview

    def dump(self, message: Message) -> None:
        """Prints a register, given by its step, or some of UB. No check sees this."""
        kernel, body = self._kernel, _Body.of(message.body)
        count, about = divmod(message.number, 1 << 13)
        (desc, place), what = divmod(message.address, 1 << 32), argument_of(about, 0)
        if kernel.is_cube:
            return
        kernel.at(self._site(message, "asc_dump"))
        kernel.use_reserve()
        kernel.issue(_AWAIT_VECTORS)
        preview = self._go_on(self._new_preview(), body)
        is_register = what.kind == "vector"
        data = (preview.register(place) if is_register else preview.memory[place:]).tobytes()
        try:
            within("dump_size", count, 0, 8 * len(data) // what.dtype.bits)
        except Refusal as refusal:
            return kernel.refuse(refusal)
        data = data[: ceil_div(count * what.dtype.bits, 8)]
        print_dump(
            kernel, data, what.dtype, ("REG", 0) if is_register else ("UB", place), desc, count
        )

    def stop_at_limit(self, message: Message) -> None:
        self._kernel.at(self._site(message, ""))
        rounds = f"the loops of this register function went round {message.number:,} times"
        steps = f"this register function has made {MAX_STEPS:,} steps"
        self._kernel.stop(
            "tick-limit",
            f"{rounds if message.number else steps}, which is the limit for one call",
            help="check that the loop's condition can change: a uint16_t never reaches a bound"
            " above 65,535. If it is right, split the work between several calls",
        )


def _scalar_access(which: int, element: int, size: int) -> Use:
    dtype = DTYPES.get(f"{_ELEMENT_NAMES.get(element)}{8 * size}", UINT8)
    pointer, value = Argument("pointer", dtype, "T", 1, 0), Argument("number", dtype, "T", 1, 1)
    if which == _SCALAR_STORE:
        return Use(ScalarStore(dtype.name), (value,), (pointer,))
    return Use(ScalarLoad(dtype.name), (pointer,))


def _bound(ports: Iterable[Port], given: Iterable[Argument]) -> Iterator[tuple[Port, Any]]:
    """Each port with its argument, if it takes one."""
    arguments = iter(given)
    for port in ports:
        if port == AR or isinstance(port, Settings):
            yield port, None
            continue
        argument = next(arguments)
        kind = _KINDS.get(type(port).__name__, "pointer")
        if argument.kind != kind or registers_in(port) > argument.count:
            raise BadArgument(f"argument {argument.place + 1} is not the kind of {kind} it must be")
        if kind == "number" and not argument.element:
            raise BadArgument(f"argument {argument.place + 1} must be a plain number")
        yield port, argument


def _slots(ports: list[tuple[Port, Any]]) -> bytes:
    return bytes(
        2 * argument.place + half + _IS_LINK * isinstance(port, Link)
        if argument
        else _SPECIAL_REGISTER
        for port, argument in ports
        for half in range(registers_in(port))
    )


def _answer(number: int, chain: int, operation: str, use: Use, given: Iterable[Any]) -> bytes:
    """A `CallSite`: where the runtime finds each port's argument."""
    shape = shape_of(operation)
    inputs, outputs = (
        list(_bound(shape.inputs, use.inputs)),
        list(_bound(shape.outputs, use.outputs)),
    )
    numbers = [argument for port, argument in inputs if isinstance(port, Number)]
    pointers = [argument for port, argument in inputs + outputs if isinstance(port, Window)]
    parameters = [each for each in given if isinstance(each, Argument) and each.place >= 0]
    moved = [each for each in (use.inputs if shape.stores else use.outputs) if each in parameters]
    registers = [each for kind in ("vector", "mask") for each in moved if each.kind == kind]
    offsets = [each for each in parameters if each.kind == "offset" and each not in use.inputs]
    window, effect = shape.window, 3 if isinstance(use.operation, Barrier) else 0
    taken, made = _slots(inputs), _slots(outputs)
    return _CALL_SITE.pack(
        number,
        shape.span,
        chain,
        *(len(taken), len(made), len(numbers), 1 + shape.stores if window else effect),
        *(each[0].place if each else _NO_ARGUMENT for each in (pointers, offsets, registers)),
        shape.has_places,
        taken,
        made,
        bytes(each.place for each in numbers),
        bytes(each.dtype.size for each in numbers),
    )


def _beginning(op: RegisterFunction, most: int) -> RegisterFunction:
    plan = op.plan
    words = op.words[: 4 * int(plan.first_word[most])] if most < len(plan.sites) else op.words
    return RegisterFunction(op.operations, op.sites, op.records[: 8 * most], words, is_cut_off=True)
