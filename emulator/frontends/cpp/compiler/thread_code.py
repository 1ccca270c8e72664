"""Gives SIMT threads their own copy of every function that they reach, with the hooks of
threads.cpp in place of a core's."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator

from emulator.frontends.cpp.compiler import ir as llvm
from emulator.frontends.cpp.compiler.kernel_types import SYMBOL
from emulator.frontends.cpp.compiler.simt_units import IDENTITY, prologue
from emulator.frontends.dataflow.loops import closure

SUFFIX = ".thread"
"""Ends the name of each copy."""

REFRESH = re.compile(r"@ascdbg_thread_refresh|@_Z15asc_dcci_singleI")

_ROOT = "_ZN6ascdbg4simt5enterI"
_MENTION = re.compile(rf'c"[^"]*"|({SYMBOL})')
_ALIAS = re.compile(rf"^({SYMBOL}) = [^\n]*\balias [^\n]*, ptr ({SYMBOL})$", re.M)
_LINKAGE = re.compile(
    r"^define (?:(?:private|internal|linkonce\w*|weak\w*|available_\w+|dso_local|hidden) )*"
)
_COMDAT = re.compile(r' comdat(?:\(\$(?:[-\w.$]+|"[^"]*")\))?')
_EXCHANGES = {"@ascdbg_thread_exchange", "@ascdbg_thread_shuffle"}
_VOLATILE_ACCESS = re.compile(
    r"\b(?:load|store) volatile |@ascdbg_thread_load_fresh\b|@llvm\.mem.*, i1 true\)"
)

_DECLARATIONS = {
    "outside_thread": "void ()",
    "thread_enter": "void (ptr, i32, i32, ptr)",
    "thread_depth": "i32 ()",
    "thread_path": "void (i32, i32)",
    "thread_loop": "void (ptr, i32)",
    "thread_source": "ptr (ptr, i64, i32, ptr)",
    "thread_target": "ptr (ptr, ptr)",
    "thread_stored": "void (ptr, i64, i32, ptr)",
    "thread_copy": "void (ptr, ptr, i64, i32, i32)",
    "thread_fill": "void (ptr, i8 zeroext, i64, i32)",
    "thread_array": "ptr (i64, i64, ptr)",
    "thread_forward": "void (ptr, i64, ptr, i64)",
    "thread_printf": "i32 (ptr, ...)",
    "thread_assertion": "void (ptr)",
    "thread_refresh_line": "void (ptr)",
}
_STAND_INS = {
    "ascdbg_enter": "thread_enter",
    "ascdbg_forward": "thread_forward",
    "printf": "thread_printf",
    r"_Z15asc_dcci_singleI[\w.]+": "thread_refresh_line",
    "__assert_fail": "thread_assertion",
    r"_ZN6ascdbg5calls15AssertionFailed[\w.]+": "thread_assertion",
    r"_ZN6ascdbg5calls12DeclareArray[\w.]+": "thread_array",
}
_REPLACED = re.compile("|".join(rf"@({pattern})(?=\()" for pattern in _STAND_INS))

_LOCAL = r'%(?:[-\w.$]+|"[^"]*")'
_POINTER = rf"{_LOCAL}|null|inttoptr \(i64 -?\d+ to ptr\)"
_ACCESS = re.compile(
    rf"(?P<head>  (?:{_LOCAL} = load (?P<volatile>volatile )?(?!atomic)(?P<loaded>.+)"
    rf"|store (?P<unsteady>volatile )?(?!atomic)(?P<stored><.*?>|\[.*\]|\{{.*\}}|\S+) .+), ptr )"
    rf"(?P<pointer>{_POINTER})(?P<tail>, align (?P<grid>\d+).*)"
)
_BLOCK_CALL = re.compile(
    r"  call void @llvm\.mem(?:cpy|move|set)\.[\w.]+\("
    r"ptr (?:align (\d+) )?(.+?), (?:ptr (?:align (\d+) )?(.+)|(i8 \S+)), (i64 \S+), i1 (\w+)\)"
)
_TO_INTEGER = re.compile(rf"(  {_LOCAL} = )(fpto[su]i) (half|float|double) (\S+) to (i\d+)")
_FLOAT_NAMES = {"half": "f16", "float": "f32", "double": "f64"}
_ALLOCA = re.compile(rf"  ({_LOCAL}) = alloca ")
_LABEL = re.compile(r"([-\w.$]+):")
_LOOP_HOOK = re.compile(r"  call void @ascdbg_loop\(ptr (\S+)\)")
_DEBUG_ATTACHMENT = re.compile(r",? !(?:dbg|llvm\.loop|heapallocsite) !\d+")
_FOR_DEBUGGER = re.compile(r"\s+(?:#dbg_|call void @llvm\.dbg\.|call void @ascdbg_show\()")
_VOLATILE, _FLOAT, _NUMBER = 1 << 8, 1 << 9, 1 << 10
_WIDEST_GRID = 16


def with_copies(ir: str) -> str:
    """Adds the copies, and has each call of threads begin in one."""
    if _ROOT not in ir:
        return ir
    functions, aliases = llvm.Module(ir).functions, dict(_ALIAS.findall(ir))
    roots = [symbol for symbol in functions if _is_root(symbol)]

    def callees(symbol: str) -> list[str]:
        mentions = (aliases.get(each, each) for each in functions[symbol].mentions)
        return [each for each in mentions if each in functions and not _REPLACED.match(each + "(")]

    reached = closure(roots, callees)

    def renamed(text: str, symbols: Collection[str]) -> str:
        def name(found: re.Match[str]) -> str:
            symbol = aliases.get(found[1]) or found[0]
            return _copy_of(symbol) if symbol in symbols else found[0]

        return _MENTION.sub(name, text)

    def redirected(found: re.Match[str]) -> str:
        header, _, body = found.groups()
        return f"{header}\n{renamed(body, roots)}}}" if _ROOT in body else found[0]

    copies = [
        _COMDAT.sub("", _LINKAGE.sub("define internal ", renamed(each.header, [symbol])))
        + f"\n{renamed(each.body, reached)}}}\n"
        for symbol, each in functions.items()
        if symbol in reached
    ]
    return "\n".join([llvm.FUNCTION.sub(redirected, ir), *copies])


def _is_root(symbol: str) -> bool:
    return symbol.lstrip('@"').startswith(_ROOT)


def _copy_of(symbol: str) -> str:
    return f'{symbol[:-1]}{SUFFIX}"' if symbol.endswith('"') else symbol + SUFFIX


class ThreadCode:
    """The copies in a module."""

    def __init__(self, module: llvm.Module, has_threads: bool) -> None:
        self._module, self._has_threads = module, has_threads
        self.symbols = {each for each in module.functions if each.rstrip('"').endswith(SUFFIX)}
        callers: dict[str, list[str]] = {}
        for symbol in self.symbols:
            for callee in module.functions[symbol].mentions:
                callers.setdefault(callee, []).append(symbol)
        self._exchanging = closure(_EXCHANGES, lambda symbol: callers.get(symbol, ()))
        volatile = [s for s in self.symbols if _VOLATILE_ACCESS.search(module.functions[s].body)]
        self._meeting = self._exchanging | closure(volatile, lambda symbol: callers.get(symbol, ()))
        """The functions in which a warp's lanes may have to meet."""
        self.may_signal = bool(volatile) or any(map(REFRESH.match, callers))
        """Whether any load may be that of a flag."""
        self._conversions: set[str] = set()

    def declarations(self) -> str:
        hooks = (
            f"declare {result} @ascdbg_{name}{parameters}"
            for name, signature in _DECLARATIONS.items()
            for result, _, parameters in [signature.partition(" ")]
        )
        return "\n".join([*hooks, *sorted(self._conversions)]) if self._has_threads else ""

    def guarded(self, symbol: str, lines: list[str]) -> list[str]:
        """In other code than a thread's, `threadIdx` and its like have no value."""
        if not self._has_threads or not IDENTITY.search(self._module.functions[symbol].body):
            return lines
        guarded = []
        for line in lines:
            if IDENTITY.search(line) and " = phi " not in line and not line.startswith("   "):
                guarded.append("  call void @ascdbg_outside_thread()")
            guarded.append(line)
        return guarded

    def definition(self, header: str, symbol: str, lines: list[str]) -> str:
        """`lines` have a frame's hooks. Debug information can describe only one copy."""
        whole = llvm.whole_instructions(lines)
        lines = [_DEBUG_ATTACHMENT.sub("", line) for line in whole if not _FOR_DEBUGGER.match(line)]
        lines = self._with_accesses(self._with_paths(lines, symbol in self._meeting))
        body = _REPLACED.sub(_stand_in, "\n".join(lines))
        return f"{_DEBUG_ATTACHMENT.sub('', header)}\n{body}}}"

    def _with_paths(self, lines: list[str], meets: bool) -> list[str]:
        """Before each exchange or volatile access a thread notes where it is. So does it at the end
        of a loop that has one, where it waits for the lanes that are still in this round."""
        bonds = {n: bond for n, line in enumerate(lines) if meets and (bond := self._bond(line))}
        labels = {found[1]: n for n, line in enumerate(lines) if (found := _LABEL.match(line))}
        heads = {
            number: min(
                labels[each] for each in re.findall(r"label %([-\w.$]+)", lines[number + 1])
            )
            for number, line in enumerate(lines)
            if _LOOP_HOOK.match(line)
        }
        ends = {head: number for number, head in heads.items()}
        hooked, start = [], prologue(lines)
        for number, line in enumerate(lines):
            if number == start and meets:
                hooked.append("  %ascdbg.depth = call i32 @ascdbg_thread_depth()")
            path = "  call void @ascdbg_thread_path(i32 %ascdbg.depth, i32 {})".format
            if loop := _LOOP_HOOK.match(line):
                head = heads[number]
                bond = max((bonds[at] for at in bonds if head < at < ends[head]), default=0)
                hooked += [path(ends[head])] * bool(bond)
                line = f"  call void @ascdbg_thread_loop(ptr {loop[1]}, i32 {bond})"
            elif line.startswith("  %ascdbg.loop"):
                line = line.replace("alloca i64", "alloca [7 x i64]")
            elif number in bonds:
                hooked.append(path(number))
            hooked.append(line)
        return hooked

    def _bond(self, line: str) -> int:
        """A `Bond` of threads.cpp."""
        if not self._exchanging.isdisjoint(callees := llvm.globals_in(line)):
            return 2
        return int(bool(_VOLATILE_ACCESS.search(line)) or not self._meeting.isdisjoint(callees))

    def _with_accesses(self, lines: list[str]) -> list[str]:
        on_stack = {found[1] for line in lines if (found := _ALLOCA.match(line))}
        scratches: dict[str, str] = {}
        hooked: list[str] = []
        for number, line in enumerate(lines):
            access = _ACCESS.match(line)
            if access and access["pointer"] not in on_stack:
                type_ = access["loaded"] or access["stored"]
                scratch = scratches.setdefault(type_, f"%ascdbg.scratch{len(scratches)}")
                hooked += self._access(access, type_, scratch, f"%ascdbg.at{number}")
            elif (call := _BLOCK_CALL.match(line)) and "!annotation" not in line:
                hooked.append(_block_call(call))
            else:
                hooked.append(_TO_INTEGER.sub(self._saturating, line))
        first = 1 if _LABEL.match(hooked[0]) else 0
        hooked[first:first] = [
            f"  {name} = alloca {type_}, align 64" for type_, name in scratches.items()
        ]
        return hooked

    def _access(self, access: re.Match[str], type_: str, scratch: str, used: str) -> Iterator[str]:
        if "ascdbg." in access["pointer"]:
            yield access[0]
            return
        size, pointer = self._module.layout(type_).size, access["pointer"]
        if bits := re.fullmatch(r"i(\d+)", type_):
            size = (int(bits[1]) + 7) // 8
        shape = min(int(access["grid"]), size & -size, _WIDEST_GRID) | _NUMBER
        shape |= _VOLATILE * bool(access["volatile"] or access["unsteady"])
        shape |= _FLOAT * (type_ in _FLOAT_NAMES)
        arguments = f"ptr {pointer}, i64 {size}, i32 {shape}, ptr {scratch}"
        if access["loaded"]:
            yield f"  {used} = call ptr @ascdbg_thread_source({arguments})"
        else:
            yield f"  {used} = call ptr @ascdbg_thread_target(ptr {pointer}, ptr {scratch})"
        yield access["head"] + used + access["tail"]
        if access["stored"]:
            yield f"  call void @ascdbg_thread_stored({arguments})"

    def _saturating(self, found: re.Match[str]) -> str:
        """A thread's conversion to an integer saturates, and gives 0 for a NaN."""
        result, operation, source, value, target = found.groups()
        function = f"{target} @llvm.{operation}.sat.{target}.{_FLOAT_NAMES[source]}"
        self._conversions.add(f"declare {function}({source})")
        return f"{result}call {function}({source} {value})"


def _stand_in(found: re.Match[str]) -> str:
    assert found.lastindex
    return f"@ascdbg_{list(_STAND_INS.values())[found.lastindex - 1]}"


def _block_call(call: re.Match[str]) -> str:
    to_grid, target, from_grid, source, byte, size, is_volatile = call.groups()
    to, from_ = (
        min(int(grid or 1), _WIDEST_GRID) | _VOLATILE * (is_volatile == "true")
        for grid in (to_grid, from_grid)
    )
    if byte:
        value = byte.replace("i8", "i8 zeroext")
        return f"  call void @ascdbg_thread_fill(ptr {target}, {value}, {size}, i32 {to})"
    shapes = f"i32 {to}, i32 {from_}"
    return f"  call void @ascdbg_thread_copy(ptr {target}, ptr {source}, {size}, {shapes})"
