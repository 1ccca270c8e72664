"""Cuts each pass's IR down to what runs there, so that the passes link into one module.

The host keeps what `main` reaches, and its kernels become jumps to the cores' copies. A pass for
cores keeps what its kernels reach, as private copies. A variable at namespace scope is one object
for all the passes that define it alike, as it is when one compilation serves them all.
"""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Mapping

from emulator.frontends.cpp.compiler.cache import digest
from emulator.frontends.cpp.compiler.ir import FUNCTION
from emulator.frontends.cpp.compiler.kernel_types import SYMBOL, Kernels, without_numbering

_VARIABLE = re.compile(rf"^({SYMBOL}) = (?!extern).*$", re.MULTILINE)
_MENTION = re.compile(rf'[c%]"[^"]*"|({SYMBOL})')
_LINKAGE = re.compile(
    rf"^(define |(?:{SYMBOL}) = )"
    r"(?:(?:private|internal|linkonce\w*|weak\w*|available_\w+|dso_local|hidden|protected) )*"
)
_COMDAT = re.compile(
    r',? comdat(?:\((?:\$[-\w.$]+|\$"[^"]*")\))?(?=[ ,]|$)(?=[^"]*("[^"]*"[^"]*)*$)'
)
_IS_MUTABLE = re.compile(rf"(?:{SYMBOL}) = (?:(?!constant|thread_local)\w+ )*global ")
_VARIABLE_INFO = re.compile(r"\A(@.*), !dbg !\d+")
_TYPE_NAME = re.compile(r'%(?:[-\w.$]+|"[^"]*")')
_HOST_ROOT = re.compile(r"@(?:main$|llvm\.global_[cd]tors|_Z(?:nw|na|dl|da))")
_INITIALISER = "@__cxx_global_var_init"
_LOCAL_OR_GUARD = ("@_ZZ", "@_ZGV")


class Shared:
    """The variables that one pass defines for the others, by a name for their definition."""

    def __init__(self) -> None:
        self.offered: set[str] = set()
        self.taken: set[str] = set()


class Carving:
    def __init__(self, kernels: Kernels) -> None:
        self._kernels, functions = kernels, kernels.module.functions
        self._definitions = {found[1]: found[0] for found in _VARIABLE.finditer(kernels.ir)}
        self._definitions |= {
            symbol: f"{each.header}\n{each.body}}}" for symbol, each in functions.items()
        }
        self._defined = set(self._definitions)
        self._initialisers = {
            self._initialised_by(symbol): symbol
            for symbol in functions
            if symbol.startswith(_INITIALISER)
        }
        self._live: set[str] = set()
        self._added: list[str] = []
        self._exports: dict[str, str] = {}
        self._imports: dict[str, str] = {}
        self._entries: Mapping[str, str] = {}

    def used_by_host(self, kernels: Collection[str]) -> set[str]:
        for kernel in kernels:
            self._definitions[kernel] = ""
        self._keep(filter(_HOST_ROOT.match, self._definitions))
        return self._live

    def for_host(self, entries: Mapping[str, Mapping[str, str]], shared: Shared) -> Carving:
        """`entries` has each kernel's name in the module of each kind of core that runs it."""
        for kernel, names in entries.items():
            self._definitions[kernel] = _dispatcher(kernel, names)
            self._added += [f"declare void {name}()" for name in set(names.values())]
        self._added.append("declare i32 @ascdbg_on_cube()")
        self._defined |= entries.keys()
        arrays = self._arrays()
        for initialiser in map(self._initialisers.__getitem__, arrays):
            self._definitions[initialiser] = (
                f"define internal void {initialiser}() {{\n  ret void\n}}"
            )
        self._keep(filter(_HOST_ROOT.match, self._definitions))
        for symbol in self._live.difference(arrays):
            self._offer(symbol, shared)
        return self

    def for_cores(self, entries: Mapping[str, str], shared: Shared) -> Carving:
        """`entries` has the name under which the host finds each kernel."""
        for symbol in list(self._definitions):
            if (name := self._shared_name(symbol)) in shared.offered:
                self._imports[symbol] = name
        constants = self._kept_constants()
        self._keep([*entries, *self._arrays(), *constants])
        self._imports = {key: name for key, name in self._imports.items() if key in self._live}
        shared.taken.update(self._imports.values())
        for symbol in self._live & self._definitions.keys() - self._imports.keys():
            self._offer(symbol, shared)
        for symbol in self._live & self._definitions.keys():
            first, newline, rest = self._definitions[symbol].partition("\n")
            linkage = "" if symbol in entries else "internal "
            first = _COMDAT.sub("", _LINKAGE.sub(rf"\g<1>{linkage}", first))
            self._definitions[symbol] = first + newline + rest
        self._entries = entries
        if constants:
            rows = ", ".join(f"ptr {each}" for each in constants)
            self._added.append(
                f"@llvm.compiler.used = appending global [{len(constants)} x ptr] [{rows}],"
                ' section "llvm.metadata"'
            )
        if started := [each for each in self._initialisers.values() if each in self._live]:
            row = "{ i32, ptr, ptr }"
            rows = ", ".join(f"{row} {{ i32 65535, ptr {each}, ptr null }}" for each in started)
            self._added.append(
                f"@llvm.global_ctors = appending global [{len(started)} x {row}] [{rows}]"
            )
        return self

    def text(self, shared: Shared) -> str:
        rest = _VARIABLE.sub("", FUNCTION.sub("", self._kernels.ir))
        rest = re.sub(
            rf"^declare [^@\n]*({SYMBOL})\(.*$",
            lambda found: "" if found[1] in self._defined else found[0],
            rest,
            flags=re.MULTILINE,
        )
        if not self._entries:  # The debugger stops on cores, and must show their constants.
            rest = re.sub(r"(!DICompileUnit\(.*), globals: !\d+", r"\1", rest)
        live = self._live - self._imports.keys()
        described = {symbol for name, symbol in self._exports.items() if name in shared.taken}
        kept = [
            text if self._entries or symbol in described else _VARIABLE_INFO.sub(r"\1", text)
            for symbol, text in self._definitions.items()
            if symbol in live
        ]
        exports = [
            f"{name} = alias i8, ptr {symbol}"
            for name, symbol in self._exports.items()
            if name in shared.taken
        ]
        imports = [f"{name} = external global i8" for name in self._imports.values()]
        # Debug information names the functions that are template arguments, used or not.
        names = dict.fromkeys(self._defined - self._live, "null")
        names |= {**self._imports, **self._entries}
        own = _MENTION.sub(lambda found: names.get(found[1], found[0]), "\n".join([rest, *kept]))
        return "\n".join([own, *exports, *imports, *sorted(self._added), ""])

    def _keep(self, roots: Iterable[str]) -> None:
        pending = list(roots)
        while pending:
            symbol = pending.pop()
            if symbol not in self._live:
                self._live.add(symbol)
                if symbol not in self._imports:
                    pending += self._mentions(symbol)
                    pending += filter(None, [self._initialisers.get(symbol)])

    def _mentions(self, symbol: str) -> list[str]:
        return [name for name in _MENTION.findall(self._definitions.get(symbol, "")) if name]

    def _initialised_by(self, initialiser: str) -> str:
        """A variable is stored, constructed or registered for destruction after all else."""
        variables = [
            name
            for name in self._mentions(initialiser)
            if _IS_MUTABLE.match(self._definitions.get(name, ""))
            and not name.startswith(_LOCAL_OR_GUARD)
        ]
        return variables[-1] if variables else initialiser

    def _arrays(self) -> list[str]:
        """Those in local memory, which take their room whether or not a kernel uses them."""
        return [
            variable
            for variable, initialiser in self._initialisers.items()
            if any("array" in self._kernels.notes(name) for name in self._mentions(initialiser))
        ]

    def _kept_constants(self) -> list[str]:
        """Those that the compiler kept only for the debugger."""
        listed = self._mentions("@llvm.compiler.used")[1:] + self._mentions("@llvm.used")[1:]
        return [
            symbol
            for symbol in listed
            if self._mentions(symbol) == [symbol] and " constant " in self._definitions[symbol]
        ]

    def _offer(self, symbol: str, shared: Shared) -> None:
        if name := self._shared_name(symbol):
            shared.offered.add(name)
            self._exports[name] = symbol

    def _shared_name(self, symbol: str) -> str:
        definition = self._definitions.get(symbol, "")
        if not _IS_MUTABLE.match(definition) or symbol.startswith(_LOCAL_OR_GUARD):
            return ""
        if len(self._mentions(symbol)) > 1:  # It points to one pass's functions or variables.
            return ""
        initialiser = self._kernels.module.functions.get(self._initialisers.get(symbol, ""))
        sized = _TYPE_NAME.sub(
            lambda found: str(self._kernels.module.layout(found[0]).size),
            re.sub(r'c"[^"]*"', lambda found: digest(found[0]), definition.partition(", !dbg")[0]),
        )
        return (
            f"@ascdbg.shared.{digest(sized, initialiser and without_numbering(initialiser.body))}"
        )


def _dispatcher(kernel: str, names: Mapping[str, str]) -> str:
    """Jumps on with whatever arguments the kernel was given."""
    cube, vector = (names.get(kind) or next(iter(names.values())) for kind in ("cube", "vector"))
    return f"""define internal void {kernel}(...) "thunk" {{
  %kind = call i32 @ascdbg_on_cube()
  %is_cube = icmp ne i32 %kind, 0
  %copy = select i1 %is_cube, ptr {cube}, ptr {vector}
  musttail call void (...) %copy(...)
  ret void
}}"""
