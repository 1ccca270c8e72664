"""Carries out a form: checks what its declaration states, and lowers it through the one cache."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Mapping, Sequence
from operator import itemgetter
from typing import Any

import msgspec

from emulator.isa.overlap import Overlap
from emulator.library import given_sizes
from emulator.library.forms.declaring import Api, Form
from emulator.library.forms.parameters import ELEMENTS, REQUIRED, Parameter, R, T
from emulator.library.forms.planning import Planner, Step, watch_overlap
from emulator.library.issuer import Issuer
from emulator.library.kernel import Kernel
from emulator.library.refusals import BadArgument, Refusal, Unsupported
from emulator.library.structure import Structure, integer_fields
from emulator.library.tensor import Tensor
from emulator.machine.dtypes import DType
from emulator.machine.instruction import Instruction, Operation
from emulator.machine.layout import TooLargeError
from emulator.machine.profiles import Space

MOST_PLANS = 8192

Plan = tuple[list[Step], list[tuple[int, int, int, bool]], Operation | None, int]
"""The steps. For each tensor that they touch: its number, the elements and the bytes that it
needs, and whether the last is written. The one operation, if that is all; and the most elements."""
_UNKNOWN: Plan = [], [], None, 0

_encode = msgspec.msgpack.Encoder(enc_hook=repr).encode

Picker = Callable[[Sequence[Any]], Any]


def _picker(positions: list[int]) -> Picker:
    """Gives a sequence, even of one item or none."""
    if len(positions) > 1:
        return itemgetter(*positions)
    return itemgetter(slice(positions[0], positions[0] + 1) if positions else slice(0))


def _key_maker(given: Sequence[Parameter]) -> Picker:
    """Makes a key of the arguments that are not tensors."""
    positions = [n for n, each in enumerate(given) if each.holds != "tensor"]
    if positions and all(given[n].holds == "integer" for n in positions):
        return itemgetter(*positions)
    pick = _picker(positions)

    def encoded(values: Sequence[Any]) -> bytes:
        """Unlike a tuple, it tells 64 from 64.0, and 0.0 from -0.0."""
        try:
            return _encode(pick(values))
        except OverflowError:
            raise BadArgument("a number in this call does not fit in 64 bits") from None

    return encoded


class Caller:
    """A form, for calls that give these parameters in this order. The others are `fixed`, as
    template arguments are, or have their defaults."""

    def __init__(
        self, api: Api, form: Form, given: Sequence[Parameter], fixed: Mapping[str, Any]
    ) -> None:
        self.api, self.form = api, form
        known = {each.name: each for each in (*form.inputs, *given)}
        self._names = [(n, each.name) for n, each in enumerate(given)]
        self._fixed = {n: p.default for n, p in known.items() if p.default is not REQUIRED}
        self._fixed |= fixed
        self._checked = [each for each in known.values() if _needs_checking(each)]
        self._shared = [p for p in known.values() if p.holds == "tensor" and p.element in ELEMENTS]
        self._stated = [p for p in known.values() if p.holds == "type"]
        self._has_types = form.types is not None or len(self._shared) > 1
        self._positions = [n for n, each in enumerate(given) if each.holds == "tensor"]
        self._tensors, self._numbers = _picker(self._positions), _key_maker(given)
        self.call: Callable[[Kernel, Sequence[Any]], Any]
        self.is_direct = form.direct or form.returns is not None or bool(form.outputs)
        if self.is_direct:
            has_rule = form.core == "vector" or form.overlap is not Overlap.BY_REPEAT
            self._direct = self._watched if has_rule else self.lower
            holders = ("tensor", "list", "structure")
            has_sizes = any(each.holds in holders for each in given)
            self.call = self._within_sizes if has_sizes else self._direct
            if not (has_rule or has_sizes or self._checked or self._has_types or form.reserve):
                self.call = self._by_position()
        else:
            quick = {0: self._with_no_tensor, 2: self._with_two, 3: self._with_three}
            self.call = quick.get(len(self._positions), self._planned)

    def _by_position(self) -> Callable[[Kernel, Sequence[Any]], Any]:
        """With nothing to check, naming the arguments would cost as much as the lowering."""
        lower, products, given = self.form.lower, self.form.on, [name for _, name in self._names]
        _, *taken = (
            name
            for name, parameter in inspect.signature(lower).parameters.items()
            if parameter.kind is parameter.POSITIONAL_OR_KEYWORD
        )
        others = taken[len(given) :]
        if taken[: len(given)] != given or {*others} != self._fixed.keys() - given:
            return self.lower
        rest = [self._fixed[name] for name in others]

        def call(kernel: Kernel, values: Sequence[Any]) -> Any:
            if kernel.profile.name in products:
                return lower(kernel, *values, *rest)
            return self.lower(kernel, values)

        return call

    def _watched(self, kernel: Kernel, values: Sequence[Any]) -> Any:
        watch_overlap(kernel, self.form.overlap)
        return self.lower(kernel, values)

    def _within_sizes(self, kernel: Kernel, values: Sequence[Any]) -> Any:
        issued: list[Instruction] = []
        kernel.issued_by_call = issued
        try:
            return self._direct(kernel, values)
        finally:
            kernel.issued_by_call = None
            if issued:
                given_sizes.check_call(kernel, values, issued)

    def _planned(self, kernel: Kernel, values: Sequence[Any]) -> None:
        tensors = self._tensors(values)
        key = [self, kernel.core.registers.encoded, self._numbers(values)]
        operands = []
        if tensors:
            space, start = tensors[0].space, tensors[0].operand[1]
            for each in tensors:
                operands.append(operand := each.operand)
                key += each.dtype, each.space, operand[1] - start if each.space is space else 0
        plan = kernel.plans.get(frozen := tuple(key))
        if plan is None:
            if len(kernel.plans) >= MOST_PLANS:
                kernel.plans.clear()
            plan = kernel.plans[frozen] = self._plan(kernel, values, key)
        steps, reaches, _, _ = plan
        for index, elements, reach, writes in reaches:
            if tensors[index].size < elements:
                given_sizes.exceeded(kernel, tensors[index], reach, writes, by_block=True)
        for step in steps:
            if callable(step):
                step(kernel, tensors)
            elif operands:
                kernel.run(step, *operands)
            else:
                kernel.issue(step)

    # The next three look the same key up without loops, for a plan that is one instruction.

    def _with_no_tensor(self, kernel: Kernel, values: Sequence[Any]) -> None:
        key = self, kernel.core.registers.encoded, self._numbers(values)
        if (op := kernel.plans.get(key, _UNKNOWN)[2]) is not None:
            kernel.issue(op)
        else:
            self._planned(kernel, values)

    def _with_two(self, kernel: Kernel, values: Sequence[Any]) -> None:
        a, b = self._tensors(values)
        to, of, space = a.operand, b.operand, a.space
        key = (
            self, kernel.core.registers.encoded, self._numbers(values), a.dtype, space, 0,
            b.dtype, b.space, of[1] - to[1] if b.space is space else 0,
        )  # fmt: skip
        _, _, op, elements = kernel.plans.get(key, _UNKNOWN)
        if op is not None and a.size >= elements and b.size >= elements:
            kernel.run(op, to, of)
        else:
            self._planned(kernel, values)

    def _with_three(self, kernel: Kernel, values: Sequence[Any]) -> None:
        a, b, c = self._tensors(values)
        to, left, right, space = a.operand, b.operand, c.operand, a.space
        key = (
            self, kernel.core.registers.encoded, self._numbers(values), a.dtype, space, 0,
            b.dtype, b.space, left[1] - to[1] if b.space is space else 0,
            c.dtype, c.space, right[1] - to[1] if c.space is space else 0,
        )  # fmt: skip
        _, _, op, elements = kernel.plans.get(key, _UNKNOWN)
        if op is not None and a.size >= elements and b.size >= elements and c.size >= elements:
            kernel.run(op, to, left, right)
        else:
            self._planned(kernel, values)

    def _plan(self, kernel: Kernel, values: Sequence[Any], key: list[Any]) -> Plan:
        planner = Planner(kernel.context, kernel.registers, self.form.overlap)
        values = list(values)
        placed = iter(key[len(key) - 3 * len(self._positions) :])
        for position in self._positions:
            values[position] = planner.stand_in(next(placed), next(placed), next(placed))
        try:
            self.lower(planner, values)
        except Refusal as refusal:
            planner.refuse(refusal)
        except TooLargeError as error:
            planner.refuse(BadArgument(str(error)))
        sizes = [each.dtype.size for each in self._tensors(values)]
        steps, touched = planner.steps, planner.reaches.items()
        reaches = [(n, -(-end // sizes[n]), end, writes) for n, (end, writes) in touched]
        only = steps[0] if len(steps) == 1 and not callable(steps[0]) else None
        return steps, reaches, only, max((reach[1] for reach in reaches), default=0)

    def lower(self, kernel: Issuer, values: Sequence[Any]) -> Any:
        form, arguments = self.form, self._fixed.copy()
        for position, name in self._names:
            arguments[name] = values[position]
        if kernel.profile.name not in form.on:
            has_others = any(kernel.profile.name in other.on for other in self.api.forms)
            kernel.lacks(f"this form of `{kernel.api}`" if has_others else f"`{kernel.api}`")
        if (product := kernel.profile.name) in form.reserve:
            kernel.use_reserve(any(product in each.on - each.reserve for each in self.api.forms))
        for parameter in self._checked:
            _check(kernel, parameter, arguments)
        if self._has_types:
            self._check_types(kernel, arguments)
        return form.lower(kernel, **arguments)

    def _check_types(self, kernel: Issuer, arguments: dict[str, Any]) -> None:
        first: dict[str, Tensor] = {}
        types: dict[str, DType] = {}
        for parameter in self._stated:
            types[parameter.element] = arguments[parameter.name]
        for parameter in self._shared:
            if tensor := arguments.get(parameter.name):
                earlier = first.setdefault(parameter.element, tensor)
                if earlier.dtype is not tensor.dtype:
                    raise _mixed_types(earlier, tensor)
                types[parameter.element] = tensor.dtype
        if self.form.types and kernel.profile.name in self.form.on:
            self.form.types.check(kernel, types[T], types.get(R))


def _needs_checking(parameter: Parameter) -> bool:
    is_plain = parameter.space is None and parameter.holds not in ("structure", "list")
    return parameter.use != "passed" or not is_plain


def _check(kernel: Issuer, parameter: Parameter, arguments: dict[str, Any]) -> None:
    """Takes out of `arguments` what the lowering does not get."""
    name, space = parameter.name, parameter.space
    if parameter.use != "passed":
        value = arguments.pop(name, None)
        usual = 0 if parameter.default is REQUIRED else parameter.default
        if parameter.use == "unsupported" and value != usual:
            raise Unsupported(f"`{name}` of `{kernel.api}`")
    elif (value := arguments[name]) is None:
        return
    elif space is None:
        _check_integers(value, parameter)
    elif value.space is not space:
        raise BadArgument(
            f"`{name}` must be in {space.name}, and `{value.buffer.name}` is in {value.space.name}",
            "copy the data into a VECIN, VECCALC or VECOUT tensor first"
            if space is Space.UB and "Tensor" in parameter.cpp
            else "",
        )


def wrong_kind(name: str, noun: str, value: object) -> BadArgument:
    return BadArgument(f"`{name}` must be {noun}, not {type(value).__name__}")


def _check_integers(value: Any, parameter: Parameter) -> None:
    """Python may put anything in a list, or in a structure's field."""
    if parameter.holds == "list":
        for item in value:
            if not parameter.kind.accepts(item):
                raise wrong_kind(parameter.name, f"a list of {parameter.kind.holds}s", item)
    elif isinstance(value, Structure):
        for name in integer_fields(type(value)):
            if not isinstance(item := getattr(value, name), int):
                raise wrong_kind(name, "an integer", item)


def _mixed_types(first: Tensor, other: Tensor) -> BadArgument:
    return BadArgument(
        f"`{first.buffer.name}` is {first.dtype} and `{other.buffer.name}` is "
        f"{other.dtype}, but they must have one type",
        "convert one with a cast, or reinterpret it",
    )
