"""What only a debugged run needs of a program: its declarations and its global variables."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping

import msgspec

from emulator.frontends.cpp.compiler.debug_info import DebugInfo, Node, unescape
from emulator.frontends.cpp.compiler.declarations import Collector, DeviceFunction
from emulator.machine.declarations import Declarations

MAX_CONSTANT_BYTES, MAX_VARIABLE_BYTES = 1 << 20, 1 << 13
"""In all. The program sends its constants once, and its variables with each line."""
MAX_UNUSED_BYTES = 256
"""Of a constant that device code does not load. A larger one is the host's data."""

_SYMBOL = r'@[-\w.$]+|@"[^"]*"'
_DEFINITION = re.compile(rf"^({_SYMBOL}) = (?:\w+ )*?(global|constant) .*?((?:, !dbg !\d+)+)", re.M)
_ALIAS = re.compile(rf"^({_SYMBOL}) = (?:\w+ )*?alias .*, ptr ({_SYMBOL})$", re.M)
_ROW = "{ptr, i64, i64}"


class Global(msgspec.Struct, array_like=True):
    name: str
    """Empty for a string literal."""
    scope: int
    """In the declarations."""
    type: int
    """In the symbols."""
    size: int
    is_constant: bool
    symbol: str


class Catalogue(msgspec.Struct):
    declarations: Declarations
    globals: list[Global]
    """The variables come before the constants."""

    def table(self) -> str:
        """The IR from which runtime.cpp learns where the globals lie."""
        rows = [
            f"{_ROW} {{ptr {each.symbol}, i64 {each.size}, i64 {each.is_constant:d}}}"
            for each in self.globals
        ]
        rows.append(f"{_ROW} zeroinitializer")
        return f"@ascdbg_globals = constant [{len(rows)} x {_ROW}] [{', '.join(rows)}]"


def catalogue_of(
    ir: str, info: DebugInfo, functions: Mapping[str, DeviceFunction], bodies: Mapping[str, str]
) -> Catalogue:
    """`functions` are the user's and `bodies` all that a kernel reaches, both by symbol."""
    collector = Collector(info)
    uses = {symbol: set(re.findall(_SYMBOL, body)) for symbol, body in bodies.items()}
    units = defaultdict[str, dict[int, tuple[DeviceFunction, list[int]]]](dict)
    for symbol, function in functions.items():
        unit = info.node(function.reference)["unit"]
        units[unit][function.number] = function, _callees(symbol, uses, functions)
    found, definitions = list[Global](), _definitions(ir, info)
    used = {*bodies, *(symbol for alias, symbol in _ALIAS.findall(ir) if alias in bodies)}
    for unit, own in units.items():
        collector.begin_unit(info.node(unit))
        collector.add_functions(own)
        found += _globals(info.node(unit), definitions, info, collector)
    room, kept = {True: MAX_CONSTANT_BYTES, False: MAX_VARIABLE_BYTES}, []
    for each in sorted(found, key=lambda each: each.size):
        is_small_constant = each.is_constant and each.name and each.size <= MAX_UNUSED_BYTES
        if (each.symbol in used or is_small_constant) and each.size <= room[each.is_constant]:
            room[each.is_constant] -= each.size
            kept.append(each)
    return Catalogue(collector.declarations, sorted(kept, key=lambda each: each.is_constant))


def _callees(
    caller: str, uses: Mapping[str, set[str]], functions: Mapping[str, DeviceFunction]
) -> list[int]:
    """The user's functions that one calls, also by way of the library."""
    seen, pending = set[str](), list(uses[caller])
    while pending:
        if (symbol := pending.pop()) not in seen:
            seen.add(symbol)
            pending += () if symbol in functions else uses.get(symbol, ())
    return sorted(functions[symbol].number for symbol in seen & functions.keys())


def _definitions(ir: str, info: DebugInfo) -> dict[str, re.Match[str]]:
    """By the references to their debug information, and by `_identity` if units can share them."""
    definitions = {}
    for found in _DEFINITION.finditer(ir):
        for reference in re.findall(r"!dbg (!\d+)", found[3]):
            definitions[reference] = found
            variable = info.node(info.node(reference)["var"])
            if found[2] == "global" or variable.get("isLocal") == "false":
                definitions[_identity(variable, info)] = found
    return definitions


def _identity(variable: Node, info: DebugInfo) -> str:
    name = variable.get("linkageName", variable.get("name"))
    return f"{name} in {info.file(variable)}" if variable.get("isLocal") == "true" else str(name)


def _globals(
    unit: Node, definitions: Mapping[str, re.Match[str]], info: DebugInfo, collector: Collector
) -> Iterator[Global]:
    """Declares each of them, and yields those that lie in memory."""
    for reference in info.references(unit, "globals"):
        expression = info.node(reference)
        variable = info.node(expression["var"])
        definition = definitions.get(reference) or definitions.get(_identity(variable, info))
        if info.is_standard(variable):
            continue
        name, scope = unescape(variable.get("name", "")), 0
        value = re.search(r"DW_OP_const[us], (-?\d+)", expression["expr"])
        is_constant = definition[2] == "constant" if definition else value is not None
        if name:
            bits = int(value[1]) % (1 << 64) if value else None
            scope = collector.add_global(variable, "constant" if is_constant else "variable", bits)
        if definition:
            type_ = info.type(variable["type"])
            size = info.symbols.types[type_].size
            yield Global(name, scope, type_, size, is_constant, definition[1])
