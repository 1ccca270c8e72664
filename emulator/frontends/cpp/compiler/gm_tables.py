"""Gives each constant `__gm__` array an address in GM, so that it is checked like an allocation.

Device code and the initialisers of variables get that address. The host's own code keeps the
array's, and for the code that both run, runtime.cpp maps a copy at the other.
"""

import re
from collections.abc import Iterable, Iterator

from emulator.frontends.cpp.compiler.debug_info import DebugInfo, unescape
from emulator.frontends.cpp.compiler.kernel_types import SYMBOL
from emulator.frontends.cpp.compiler.symbols import TABLES, Table

_GAP = 1 << 27
_SECTION = ', section "ascdbg_gm"'
_DEFINITION = re.compile(rf"^({SYMBOL}) = .*{_SECTION}.*?, !dbg (!\d+)", re.MULTILINE)
_VARIABLE = re.compile(rf"^((?!@llvm\.)(?:{SYMBOL}) = (?!(?:\w+ )*alias ))(.*@.*)", re.MULTILINE)
_MENTION = re.compile(rf'[c%]"[^"]*"|({SYMBOL})')
_LOAD_AT_CONSTANT = re.compile(r"(  .+? = load .+?, ptr )(getelementptr .*\))(, align .*)")
_ROW = "{ptr, i64, ptr}"


class GmTables:
    def __init__(self, ir: str, info: DebugInfo) -> None:
        self._addresses: dict[str, str] = {}
        self._rows: list[str] = []
        for symbol, reference in _DEFINITION.findall(ir) if _SECTION in ir else ():
            variable = info.node(info.node(reference)["var"])
            size = info.symbols.types[info.type(variable["type"])].size
            address = TABLES + _GAP * (len(self._rows) + 1)
            info.symbols.tables.append(Table(unescape(variable["name"]), address))
            self._addresses[symbol] = f"inttoptr (i64 {address} to ptr)"
            self._rows.append(f"{_ROW} {{ptr {symbol}, i64 {size}, ptr {self._addresses[symbol]}}}")

    def in_device_code(self, lines: list[str]) -> list[str]:
        return list(self._moved_lines(lines)) if self._rows else lines

    def in_variables(self, ir: str) -> str:
        return _VARIABLE.sub(lambda each: each[1] + self._moved(each[2]), ir) if self._rows else ir

    def table(self) -> str:
        """The IR from which runtime.cpp learns of them."""
        rows = [*self._rows, f"{_ROW} zeroinitializer"]
        return f"@ascdbg_tables = constant [{len(rows)} x {_ROW}] [{', '.join(rows)}]"

    def _moved(self, text: str) -> str:
        return _MENTION.sub(lambda found: self._addresses.get(found[1], found[0]), text)

    def _moved_lines(self, lines: Iterable[str]) -> Iterator[str]:
        for number, line in enumerate(lines):
            moved = self._moved(line)
            # An access gets its hook only if its pointer is a value or a plain address.
            if moved != line and (load := _LOAD_AT_CONSTANT.match(moved)):
                yield f"  %table.item{number} = getelementptr i8, ptr {load[2]}, i64 0"
                moved = f"{load[1]}%table.item{number}{load[3]}"
            yield moved
