"""Gives each value in a kernel's IR a label, so that scalars are followed as the kernel runs.

labels.h says what a label holds, and label_hooks.h has the functions that are called here.
"""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from itertools import takewhile
from pathlib import Path

from emulator.frontends.cpp.compiler import ir
from emulator.frontends.cpp.compiler.debug_info import DebugInfo, unescape
from emulator.frontends.cpp.compiler.narrowed_constants import Narrowed
from emulator.frontends.cpp.compiler.source import Source
from emulator.frontends.cpp.compiler.source_types import SourceTypes
from emulator.frontends.cpp.compiler.spots import Sign, numbers_in, sign_of
from emulator.frontends.cpp.compiler.symbols import Argument, Local, Operation, Use
from emulator.frontends.cpp.declarations import OUTPUT
from emulator.frontends.dataflow.loops import closure
from emulator.frontends.overflows import is_data

NONE = "0"
"""The label of a value that is known to have none."""
MAX_ARGUMENTS = 64
MAX_ARRAY_BYTES = 1 << 20

_WIDTHS = {"i8": 8, "i16": 16, "i32": 32, "i64": 64}
_NUMBERS = (*_WIDTHS, "half", "float", "double", "ptr")
_UNSET = 2 << 61
"""The tag in labels.h."""
_SIGNATURES = {
    "distance": "i64 (i64, i64)",
    "join": "i64 (i64, i64)",
    "narrowed": "i64 (i64, i32)",
    "lend": "void (ptr, i64)",
    "select": "i64 (i64, i64)",
    "part": "i64 (i64, i32, i32)",
    "branch": "void (i64, i64)",
    "pass": "void (i32, i64)",
    "take": "i64 (i32)",
    "return": "void (i64)",
    "returned": "i64 ()",
    "forget_arguments": "void ()",
    "array": "i64 (ptr, i64, i32, i32)",
    "move": "i64 (i64, i64, i64)",
    "access": "void (ptr, i64, i64, i32, i32)",
    "bind": "void (ptr, i64)",
    "length": "void (i64, i64)",
    "load": "i64 (ptr, i64)",
    "store": "void (ptr, i64, i64)",
    "show": "void (ptr, i64, i64)",
    "unset": "void (ptr, i64, i32, i32)",
    "copy": "void (ptr, ptr, i64)",
    "send": "void (ptr, i32, i32, i32, i32, i32)",
}
for _type, _bits in _WIDTHS.items():
    _number = f"{_type} zeroext"
    _SIGNATURES[f"arithmetic{_bits}"] = f"i64 ({_number}, {_number}, i64, i64, i32)"
    _SIGNATURES[f"convert{_bits}"] = f"i64 ({_number}, i64, i32)"
    _SIGNATURES[f"bound{_bits}"] = f"void ({_number}, {_number}, i64, i64, i32, i32)"
_HOOKS = {
    name: (result, parameters[1:-1].split(", ") if len(parameters) > 2 else [])
    for name, signature in _SIGNATURES.items()
    for result, _, parameters in [signature.partition(" ")]
}
DECLARATIONS = "\n".join(
    f"declare {result} @ascdbg_{name}({', '.join(types)})"
    for name, (result, types) in _HOOKS.items()
)


_ARITHMETIC = {
    "add": (Operation.ADD, Sign.UNKNOWN),
    "sub": (Operation.SUBTRACT, Sign.UNKNOWN),
    "mul": (Operation.MULTIPLY, Sign.UNKNOWN),
    "shl": (Operation.SHIFT_LEFT, Sign.UNKNOWN),
    "sdiv": (Operation.DIVIDE, Sign.SIGNED),
    "udiv": (Operation.DIVIDE, Sign.UNSIGNED),
    "srem": (Operation.REMAINDER, Sign.SIGNED),
    "urem": (Operation.REMAINDER, Sign.UNSIGNED),
    "ashr": (Operation.SHIFT_RIGHT, Sign.SIGNED),
    "lshr": (Operation.SHIFT_RIGHT, Sign.UNSIGNED),
    "and": (Operation.AND, Sign.UNKNOWN),
}
_KEEPS_LABEL = ("bitcast", "ptrtoint", "inttoptr", "fpext", "fptrunc", "fneg", "freeze")
_NO_LABEL = ("alloca", "landingpad", "resume", "unreachable", "insertvalue", "va_arg")
_GLOBAL = re.compile(r'^(@(?:[-\w.$]+|"[^"]*")) = (.*@.*)', re.M)
_MEMORY_CALL = re.compile(r"@(?:llvm\.)?mem(cpy|move|set)\b")
_NUMBER = re.compile(r"-?\d+")
_BY_VALUE = re.compile(r"byval\((.*)\)")
_CONSTANT = re.compile(r"^(@[-\w.$]+) = [\w ]*constant (i\d+) (-?\d+)", re.M)
_REFERENCE = re.compile(r"\b(?:dereferenceable|sret)\(")
_RELATIONS = ("t", "e", None)
"""The last letter of `slt` and `sle`, and `ne`, in the order of `Relation` in label_hooks.h."""
_TAKES_LABELS = tuple(f"@ascdbg_thread_{name}" for name in ("exchange", "shuffle", "end_atomic"))
_UNUSED = ("form_", "result_", "rsv", "sid")


class Following:
    def __init__(
        self,
        text: str,
        module: ir.Module,
        info: DebugInfo,
        on_device: Collection[str],
        sources: Mapping[str, Source],
        narrowed: Narrowed,
    ) -> None:
        self.module, self.info, self.sources, self.narrowed = module, info, sources, narrowed
        listed = _CONSTANT.findall(text) if narrowed else ()
        self.constants = {name: ir.Operand(type_, value) for name, type_, value in listed}
        # An alias or a table of pointers also leads to functions.
        self.leads_to = {name: ir.globals_in(rest) for name, rest in _GLOBAL.findall(text)}
        self.leads_to |= {symbol: each.mentions for symbol, each in module.functions.items()}
        self._followed = closure(on_device, lambda symbol: self.leads_to.get(symbol, ()))
        self._numbers: dict[Local | Argument, int] = {}

    def lines(self, symbol: str) -> list[str]:
        """A function's body, with labels if a kernel may reach it."""
        function = self.module.functions[symbol]
        if symbol not in self._followed:
            return function.body.split("\n")
        return _Labeller(self, function).lines()

    def number(self, described: Local | Argument) -> int:
        """By which the running program will name it."""
        if described not in self._numbers:
            symbols = self.info.symbols
            if isinstance(described, Local):
                self._numbers[described] = len(symbols.locals)
                symbols.locals.append(described)
            else:
                self._numbers[described] = len(Use) + len(symbols.arguments)
                symbols.arguments.append(described)
        return self._numbers[described]


def _width(operand: ir.Operand) -> int:
    """Of an integer type that the hooks take; otherwise 0."""
    return _WIDTHS.get(operand.type.rpartition(" ")[2], 0)


def _stores_into(use: ir.Instruction, slot: str) -> bool:
    return use.opcode == "store" and use.operands[0].value != slot


def _how(
    operation: Operation, sign: Sign, left: Sign, right: Sign, width: int, is_cause: bool
) -> int:
    """The bits of a `How`."""
    return operation | sign << 4 | left << 6 | right << 8 | width << 10 | is_cause << 17


class _Labeller:
    def __init__(self, program: Following, function: ir.Function) -> None:
        self._program, self._function, self._module = program, function, program.module
        info = self._info = program.info
        self._types = SourceTypes(program.module, function, info)
        node = info.node(ir.debug_reference(function.header))
        self._file, self._is_users = info.file(node), info.is_users(node)
        self._is_forwarder = "@ascdbg_forward" in function.mentions
        header = "" if self._is_users else Path(self._file).name
        # The constructors of parameter structs take any number, and `set` narrows it.
        self._is_cause = self._is_users or function.symbol.startswith("@_ZN6ascdbg3setI")
        # Views branch on their size, which the device ignores; lists copy a fixed length.
        self._checks_branches, self._checks_arrays = header != "tensors.h", header != "forward.h"
        # The arguments behind `...` arrive by ways that have no labels.
        self._is_variadic = "@llvm.va_start" in function.body
        self._labels: dict[str, str] = {}
        self._parameters: dict[str, str] = {}
        """The label of each variable that only ever holds a parameter."""
        self._beside: dict[str, str] = {}
        """Where each number that no pointer can reach has its label, which then takes no hook."""
        self._count, self._position = 0, ""
        self._out: list[str] = []
        self._after: list[str] = []

    def lines(self) -> list[str]:
        instructions = iter(self._function.instructions)
        at_label = defaultdict[str, list[str]](list)
        lines: list[str] = []
        has_entered = False
        for text in ir.whole_instructions(self._function.body.split("\n")):
            if not ir.is_instruction(text):
                lines += [text, *at_label.pop(text.partition(":")[0], ())]
                continue
            each = next(instructions)
            self._out = lines
            self._after = []
            if not has_entered and each.opcode != "alloca":
                has_entered, self._position = True, ""
                self._enter()
            self._position = each.location
            if self._subtracts_pointers(each):
                to, start = (one.value for one in each.operands)
                text = f"  {each.result} = call i64 @ascdbg_distance(i64 {to}, i64 {start})"
                label = self._joined(each.operands)
            else:
                label = self._follow(each)
            if each.result and label != NONE:
                self._labels[each.result] = label
            lines += text.split("\n")
            (at_label[each.labels[0]] if each.opcode == "invoke" else lines).extend(self._after)
        return lines

    def _subtracts_pointers(self, each: ir.Instruction) -> bool:
        """Only the runtime knows which of their bits are addresses."""
        if each.opcode != "sub" or not self._is_users or _width(each.operands[0]) != 64:
            return False
        made = (self._function.definitions.get(one.value) for one in each.operands)
        return all(one and one.opcode == "ptrtoint" for one in made)

    def _label(self, operand: ir.Operand) -> str:
        return self._labels.get(operand.value, NONE)

    def _emit(self, text: str) -> str:
        self._count += 1
        self._out.append(f"  %ascdbg.label{self._count} = {text}")
        return f"%ascdbg.label{self._count}"

    def _hook(self, name: str, *arguments: object, placed: bool = False) -> str:
        """One that is `placed` may report, so instrument.py must know its position."""
        result, types = _HOOKS[name]
        listed = ", ".join(
            f"{type_} {each:d}" if isinstance(each, int) else f"{type_} {each}"
            for type_, each in zip(types, arguments, strict=True)
        )
        call = f"call {result} @ascdbg_{name}({listed})"
        if placed and self._position and self._is_users:
            call += f", !dbg {self._position}"
        if result != "void":
            return self._emit(call)
        self._out.append(f"  {call}")
        return NONE

    def _joined(self, operands: Sequence[ir.Operand]) -> str:
        labels = [label for each in operands if (label := self._label(each)) != NONE]
        if not labels:
            return NONE
        joined = self._hook("join", *[*labels, NONE][:2])
        for label in labels[2:]:
            joined = self._hook("join", joined, label)
        return joined

    def _size(self, type_: str) -> int:
        bits = re.fullmatch(r"i(\d+)", type_)
        return (int(bits[1]) + 7) // 8 if bits else self._module.layout(type_).size

    def _is_private_number(self, slot: ir.Instruction) -> bool:
        uses = self._function.users[slot.result]
        return (
            slot.type in _NUMBERS
            and not slot.operands
            and not any(use.opcode == "store" and self._only_keeps_parameter(use) for use in uses)
            and all(
                use.type == slot.type
                and " atomic " not in use.text
                and (use.opcode == "load" or _stores_into(use, slot.result))
                for use in uses
            )
        )

    def _enter(self) -> None:
        if not (self._is_forwarder or self._is_variadic):
            for slot in takewhile(
                lambda each: each.opcode == "alloca", self._function.instructions
            ):
                if self._is_private_number(slot):
                    self._beside[slot.result] = self._emit("alloca i64")
        self._out += [f"  store i64 0, ptr {place}" for place in self._beside.values()]
        for position, parameter in enumerate(self._function.parameters[:MAX_ARGUMENTS]):
            if copied := _BY_VALUE.search(parameter.type):
                source = self._emit(f"inttoptr i64 {self._hook('take', position)} to ptr")
                self._hook("copy", parameter.value, source, self._size(copied[1]))
            elif parameter.value.startswith("%") and not _REFERENCE.search(parameter.type):
                self._labels[parameter.value] = self._hook("take", position)

    def _follow(self, each: ir.Instruction) -> str:
        opcode, operands = each.opcode, each.operands
        if "!annotation" in each.text:
            return self._unset(each)
        if method := _METHODS.get(opcode):
            return method(self, each)
        if opcode in _ARITHMETIC and _width(operands[0]):
            return self._arithmetic(each)
        if opcode in _KEEPS_LABEL:
            return self._label(operands[0])
        return NONE if opcode in _NO_LABEL or not each.result else self._joined(operands)

    def _variable_of(self, pointer: str) -> tuple[str, int]:
        """The stack slot that a pointer certainly points into, and about how far."""
        offset = 0
        while (made := self._function.definitions.get(pointer)) and made.opcode == "getelementptr":
            pointer, offset = made.operands[0].value, offset + self._types.member_offset(made)
        return pointer, offset

    def _unset(self, each: ir.Instruction) -> str:
        """The compiler zeroes a variable that has no initialiser."""
        if each.opcode == "store":
            pointer, size = each.operands[1].value, str(self._size(each.type))
        elif _MEMORY_CALL.match(each.callee):
            pointer, size = each.operands[0].value, each.operands[2].value
        else:
            return NONE
        slot, offset = self._variable_of(pointer)
        if self._is_users and (variable := self._types.variables.get(slot)):
            type_, _, name = self._types.spot(slot)
            local = Local(name, type_, self._info.file(variable), int(variable.get("line", 0)))
            number = self._program.number(local)
            if pointer in self._beside:
                return self._keep(pointer, size, str(_UNSET + (number << 32)))
            return self._hook("unset", pointer, size, number, offset)
        return self._keep(pointer, size, NONE)

    def _keep(self, pointer: str, size: object, label: str, *, placed: bool = False) -> str:
        """Precedes a store."""
        if pointer not in self._beside:
            return self._hook("store", pointer, size, label, placed=placed)
        self._out.append(f"  store i64 {label}, ptr {self._beside[pointer]}")
        return self._hook("show", pointer, size, label) if self._is_users else NONE

    def _access(self, pointer: ir.Operand, size: object, *, writes: bool) -> None:
        if (label := self._label(pointer)) != NONE:
            self._hook(
                "access", pointer.value, size, label, writes, self._checks_arrays, placed=True
            )

    def _load(self, each: ir.Instruction) -> str:
        pointer, size = each.operands[0], self._size(each.type)
        if pointer.value in self._parameters:
            return self._parameters[pointer.value]
        if pointer.value in self._beside:
            return self._emit(f"load i64, ptr {self._beside[pointer.value]}")
        if not pointer.value.startswith("%") or " atomic " in each.text:
            return NONE
        self._access(pointer, size, writes=False)
        self._out = self._after
        label = self._hook("load", pointer.value, size)
        return NONE if self._is_variadic and pointer.value not in self._types.variables else label

    def _store(self, each: ir.Instruction) -> str:
        (value, pointer), size = each.operands[:2], self._size(each.type)
        if not pointer.value.startswith("%"):
            return NONE
        label = self._stored_label(value, pointer.value)
        if self._only_keeps_parameter(each):
            self._parameters[pointer.value] = label
            is_looked_at = self._is_users or self._is_forwarder
            if not is_looked_at or value.value not in self._labels:
                return NONE
            if not self._is_forwarder:
                return self._hook("show", pointer.value, size, label)
        if " atomic " not in each.text:
            self._access(pointer, size, writes=True)
        return self._keep(pointer.value, size, label, placed=label != NONE)

    def _only_keeps_parameter(self, store: ir.Instruction) -> bool:
        (value, pointer), made = store.operands[:2], self._function.definitions
        slot = made.get(pointer.value)
        if value.value in made or not value.value.startswith("%") or not slot:
            return False
        return slot.opcode == "alloca" and all(
            user is store or (user.opcode == "load" and user.type == store.type)
            for user in self._function.users[pointer.value]
        )

    def _stored_label(self, value: ir.Operand, pointer: str) -> str:
        if (field := self._bit_field(value.value, pointer)) is not None:
            return self._joined(field)
        label, width = self._given_label(value), _width(value)
        is_constant = value.value.startswith("-")
        if width < 32 or not self._is_cause:
            return label
        if (is_constant or self._types.sign(value.value) is Sign.SIGNED) and self._types.sign_at(
            pointer, width // 8
        ) is Sign.UNSIGNED:
            made = self._function.definitions.get(value.value)
            is_cause = made is not None and made.opcode != "xor"
            how = _how(Operation.CONVERT, Sign.UNKNOWN, Sign.SIGNED, Sign.UNKNOWN, width, is_cause)
            if not is_constant or label == NONE:
                return self._hook(f"convert{width}", value.value, label, how, placed=True)
        return label

    def _given_label(self, value: ir.Operand) -> str:
        """That of a value which is stored, passed or returned: it may be a narrowed constant."""
        width = _WIDTHS.get(value.type.partition(" ")[0])
        if self._program.narrowed and self._is_users and width and _NUMBER.fullmatch(value.value):
            line = int(self._info.node(self._position).get("line", 0))
            statement = self._file, self._program.sources[self._file].statement_line(line)
            for truth in sorted(self._program.narrowed.get(statement, ())):
                if (truth - int(value.value)) % (1 << width) == 0:
                    return self._hook("narrowed", truth, width, placed=True)
        return self._label(value)

    def _bit_field(self, value: str, pointer: str) -> list[ir.Operand] | None:
        """What a store puts in a bit-field, if it is one. Its neighbours then count as set."""
        made = self._function.definitions
        merged = made.get(value)
        kept = made.get(merged.operands[0].value) if merged and merged.opcode == "or" else None
        if not (merged and kept and kept.opcode == "and"):
            return None
        old = made.get(kept.operands[0].value)
        is_update = old and old.opcode == "load" and old.operands[0].value == pointer
        return merged.operands[1:] if is_update else None

    def _address(self, each: ir.Instruction) -> str:
        base, *indices = each.operands
        label, layout = self._label(base), self._module.layout(each.type)
        made = self._function.definitions.get(base.value)
        # A last member with one item may stand for any number of them.
        is_open = each.type.startswith(("[0 x", "[1 x")) and self._is_last_member(made)
        is_array = layout.element and len(indices) > 1 and indices[0].value == "0"
        if is_array and made and not is_open and layout.size < MAX_ARRAY_BYTES:
            type_, _, name = self._types.array_at(base.value, layout.size)
            variable = self._types.variables.get(self._variable_of(base.value)[0], {})
            line = int(variable.get("line", 0)) if self._is_users else 0
            local = Local(name if self._is_users else "", type_, self._file, line)
            label = self._hook("array", base.value, label, self._program.number(local), layout.size)
        elif layout.members and len(indices) > 1 and label != NONE:
            return label
        for index in indices:
            if self._label(index) != NONE and _width(index) == 64:
                label = self._hook("move", label, index.value, self._label(index), placed=True)
        return label

    def _is_last_member(self, address: ir.Instruction | None) -> bool:
        if not (address and address.opcode == "getelementptr" and address.type.startswith("%")):
            return False
        members, index = self._module.layout(address.type).members, address.operands[-1].value
        # Clang ends a packed class with its padding, as an array of bytes.
        later = members[int(index) + 1 :] if index.isdigit() else ()
        return len(later) < 2 and all(type_.endswith(" x i8]") for _, type_ in later)

    def _arithmetic(self, each: ir.Instruction) -> str:
        operation, sign = _ARITHMETIC[each.opcode]
        left, right = each.operands
        labels, width = (self._label(left), self._label(right)), _width(left)
        is_cause = self._is_users and operation <= Operation.SHIFT_LEFT
        if labels == (NONE, NONE) and not is_cause:
            return NONE
        sign = Sign.SIGNED if " nsw " in each.text else sign
        signs = [sign or self._operand_sign(one, operation) for one in (left, right)]
        how = _how(operation, sign, signs[0], signs[1], width, is_cause)
        return self._hook(f"arithmetic{width}", left.value, right.value, *labels, how, placed=True)

    def _operand_sign(self, operand: ir.Operand, operation: Operation) -> Sign:
        if operation is Operation.AND and operand.value.startswith("%"):
            is_complement = self._types.sign(operand.value) is Sign.SIGNED
            return Sign.UNKNOWN if is_complement else Sign.UNSIGNED
        return self._types.sign(operand.value) if self._is_users else Sign.UNKNOWN

    def _conversion(self, each: ir.Instruction) -> str:
        (source,), label = each.operands, self._label(each.operands[0])
        target = re.search(r" to (\w+)", each.text)
        width, to = _width(source), _WIDTHS.get(target[1] if target else "", 0)
        if not width or not to:
            is_flag = "i1" in (source.type, target and target[1])
            return label if is_flag else self._joined([source])
        is_cause = self._is_cause and each.opcode == "trunc" and not self._extracts(source, to)
        if label == NONE and not is_cause:
            return NONE
        signs = {"zext": Sign.UNSIGNED, "sext": Sign.SIGNED}
        sign = signs.get(each.opcode) or self._types.sign(source.value)
        store = next(
            (one for one in self._function.users[each.result] if one.opcode == "store"), None
        )
        kept_as = self._types.sign_at(store.operands[1].value, to // 8) if store else Sign.UNKNOWN
        how = _how(Operation.CONVERT, kept_as, sign, Sign.UNKNOWN, to, is_cause)
        return self._hook(f"convert{width}", source.value, label, how, placed=True)

    def _extracts(self, source: ir.Operand, width: int) -> bool:
        """Whether a narrowing takes bits from a hash, or one of the parts of a packed word."""
        definitions = self._function.definitions

        def takes_part(shift: ir.Instruction) -> bool:
            if shift.opcode not in ("lshr", "ashr"):
                return False
            count = shift.operands[1].value
            return not count.isdigit() or (int(count) >= width and int(count) % 8 == 0)

        def word(value: str) -> object:
            load = definitions.get(value)
            return load and load.opcode == "load" and self._types.spot(load.operands[0].value)

        made = definitions.get(source.value)
        if made is None or made.opcode == "xor" or takes_part(made):
            return made is not None
        return bool(packed := word(source.value)) and any(
            word(each.operands[0].value) == packed and each.operands[1].value.isdigit()
            for each in self._function.instructions
            if takes_part(each)
        )

    def _comparison(self, each: ir.Instruction) -> str:
        if self._is_users and each.opcode == "icmp" and _width(each.operands[0]):
            self._bound(each)
        users = self._function.users[each.result]
        if len(users) == 1 and users[0].opcode == "br":
            return self._branch(each)
        return self._joined(each.operands)

    def _bound(self, comparison: ir.Instruction) -> None:
        """Checks a comparison that keeps a loop going."""
        order = re.search(r"\b(?:([su])([lg])([te])|ne) ", comparison.operands[0].type + " ")
        if not order or all(self._label(each) == NONE for each in comparison.operands):
            return
        users, blocks = self._function.users, self._function.blocks
        jump = next(iter(users[comparison.result]), None)
        if jump and jump.opcode == "phi":
            jump = next(iter(users[jump.result]), None)
        if not jump or jump.opcode != "br":
            return
        onward, out = (blocks[label] for label in jump.labels)
        if any(onward in loop and out not in loop for loop in self._function.loops.values()):
            small, large = comparison.operands[:: -1 if order[2] == "g" else 1]
            width = _width(comparison.operands[0])
            is_signed = (
                order[1] == "s" if order[1] else self._types.sign(small.value) is Sign.SIGNED
            )
            sign = Sign.SIGNED if is_signed else Sign.UNSIGNED
            how = _how(Operation.SUBTRACT, sign, sign, sign, width, is_cause=False)
            operands = small.value, large.value, self._label(small), self._label(large)
            self._hook(f"bound{width}", *operands, how, _RELATIONS.index(order[3]), placed=True)

    def _branch(self, each: ir.Instruction) -> str:
        deciding = each.operands[: 1 if each.opcode in ("br", "switch") else 2]
        if each.opcode == "switch":
            deciding = [ir.Operand("", each.text.split()[2].rstrip(","))]
        labels = [label for one in deciding if (label := self._label(one)) != NONE]
        if labels and self._checks_branches:
            self._hook("branch", *[*labels, NONE][:2], placed=True)
        return NONE

    def _select(self, each: ir.Instruction) -> str:
        condition, yes, no = map(self._label, each.operands)
        if not each.operands[0].type.endswith("i1"):
            return self._joined(each.operands)
        if yes != no:
            yes = self._emit(f"select i1 {each.operands[0].value}, i64 {yes}, i64 {no}")
        return yes if condition == NONE else self._hook("select", condition, yes)

    def _phi(self, each: ir.Instruction) -> str:
        labels = [self._label(one) for one in each.operands]
        if set(labels) <= {NONE}:
            return NONE
        incoming = (f"[ {one}, %{block} ]" for one, block in zip(labels, each.labels, strict=True))
        return self._emit(f"phi i64 {', '.join(incoming)}")

    def _member(self, each: ir.Instruction) -> str:
        whole, index = each.operands[:2]
        if self._label(whole) == NONE:
            return NONE
        layout, number = self._module.layout(whole.type), int(index.value)
        offset, type_ = layout.members[number] if layout.members else (0, layout.element)
        size = self._size(type_)
        return self._hook(
            "part", self._label(whole), offset if layout.members else number * size, size
        )

    def _return(self, each: ir.Instruction) -> str:
        if each.operands and (label := self._given_label(each.operands[0])) != NONE:
            self._hook("return", label)
        return NONE

    def _call(self, each: ir.Instruction) -> str:
        if kind := _MEMORY_CALL.match(each.callee):
            return self._memory_call(each, fills=kind[1] == "set")
        if each.callee == "@ascdbg_forward":
            return self._send()
        if each.callee == "@ascdbg_record":  # It reads its arguments' labels itself.
            return NONE
        is_indirect = each.callee.startswith("%")
        is_labelled = each.callee in self._program.leads_to or each.callee in _TAKES_LABELS
        if not is_indirect and not is_labelled:
            return self._foreign_call(each)
        for position, argument in enumerate(each.operands[:MAX_ARGUMENTS]):
            label = self._given_label(argument)
            if constant := self._program.constants.get(argument.value):
                if (label := self._given_label(constant)) != NONE:
                    self._hook("lend", argument.value, label)
            elif "byval(" in argument.type and argument.value.startswith("%"):
                self._hook("pass", position, self._emit(f"ptrtoint ptr {argument.value} to i64"))
            elif label != NONE and _REFERENCE.search(argument.type):
                self._hook("bind", argument.value, label, placed=True)
            elif label != NONE:
                self._hook("pass", position, label)
        self._out = self._after
        if is_indirect or "...)" in each.text:
            self._hook("forget_arguments")
        return self._hook("returned") if each.result else NONE

    def _foreign_call(self, each: ir.Instruction) -> str:
        """Such as one into the C library: it may set any variable that it is shown."""
        for argument in each.operands if not each.callee.startswith("@llvm.lifetime") else ():
            slot = self._function.definitions.get(self._variable_of(argument.value)[0])
            if slot and slot.opcode == "alloca" and not slot.operands:
                self._hook("store", slot.result, self._size(slot.type), NONE)
        numbers = [one for one in each.operands if not one.type.startswith("ptr")]
        return self._joined(numbers) if self._function.users.get(each.result) else NONE

    def _memory_call(self, each: ir.Instruction, *, fills: bool) -> str:
        target, source, size = each.operands[:3]
        if self._label(size) != NONE:
            self._hook("length", size.value, self._label(size), placed=True)
        self._access(target, size.value, writes=True)
        if not fills:
            self._access(source, size.value, writes=False)
        if target.value.startswith("%") and fills:
            self._hook("store", target.value, size.value, self._joined([source]), placed=True)
        elif target.value.startswith("%"):
            known = source.value if source.value.startswith("%") else "null"
            self._hook("copy", target.value, known, size.value)
        return self._label(target)

    def _send(self) -> str:
        """Checks each number that a forwarder is about to send."""
        types = self._info.symbols.types
        for slot, variable in self._types.variables.items():
            index, name = self._types.spot(slot).type, unescape(variable.get("name", ""))
            is_indirect = name == "this" or types[index].kind == "reference"
            index = types[index].target if is_indirect else index
            # Of the members of a union, the first is the usual one.
            numbers = {one.offset: one for one in reversed(numbers_in(types, index))}
            is_used = name not in _UNUSED and not name.startswith(OUTPUT)
            for type_, offset, path in numbers.values() if is_used else ():
                words = re.findall(r"[A-Za-z]\w*", name + path)
                word = next((one for one in reversed(words) if one not in ("items", "bits")), "")
                is_address = word == "address_" or types[type_].kind == "pointer"
                word = (words[-2] if word == "address_" else word).rstrip("_")
                if word in _UNUSED or word == "number":
                    continue
                sign = Sign.UNKNOWN if is_data(word) else sign_of(types, type_)
                use = self._program.number(Argument(word, is_address))
                sign = Sign.UNSIGNED if is_address else sign
                self._hook("send", slot, is_indirect, offset, types[type_].size, sign, use)
        return NONE


_METHODS = {
    "load": _Labeller._load,
    "store": _Labeller._store,
    "getelementptr": _Labeller._address,
    **dict.fromkeys(("trunc", "zext", "sext"), _Labeller._conversion),
    **dict.fromkeys(("icmp", "fcmp"), _Labeller._comparison),
    **dict.fromkeys(("br", "switch"), _Labeller._branch),
    "select": _Labeller._select,
    "phi": _Labeller._phi,
    "extractvalue": _Labeller._member,
    "ret": _Labeller._return,
    **dict.fromkeys(("call", "invoke"), _Labeller._call),
}
