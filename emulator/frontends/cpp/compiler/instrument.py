"""Inserts the hooks of runtime.cpp into a program's unoptimised LLVM IR.

Every load and store that might touch the device goes through a hook. The user's functions also keep
a frame that says where they are and where their variables lie, and report each line and loop. A
forwarder, which is any function that calls `ascdbg_forward`, keeps a frame for its arguments alone.
"""

import re
from collections.abc import Iterator, Mapping

from emulator.frontends.cpp.compiler import ir as llvm
from emulator.frontends.cpp.compiler import reads
from emulator.frontends.cpp.compiler.catalogue import Catalogue, catalogue_of
from emulator.frontends.cpp.compiler.debug_info import DebugInfo, Node
from emulator.frontends.cpp.compiler.declarations import DeviceFunction
from emulator.frontends.cpp.compiler.following import DECLARATIONS, Following
from emulator.frontends.cpp.compiler.gm_tables import GmTables
from emulator.frontends.cpp.compiler.narrowed_constants import Narrowed
from emulator.frontends.cpp.compiler.simt_units import has_threads
from emulator.frontends.cpp.compiler.source import Source
from emulator.frontends.cpp.compiler.symbols import (
    MARKS,
    Element,
    Function,
    KernelType,
    Place,
    Symbols,
    Variable,
)
from emulator.frontends.cpp.compiler.thread_code import ThreadCode, with_copies

_HOOKS = """
declare void @ascdbg_enter(ptr, i32, i32, ptr)
declare void @ascdbg_leave(ptr)
declare void @ascdbg_enter_function()
declare void @ascdbg_leave_function()
declare void @ascdbg_workspace_in(ptr)
declare void @ascdbg_kernel(i32)
declare void @ascdbg_line(ptr, i32, i32)
declare void @ascdbg_loop(ptr)
declare ptr @ascdbg_source(ptr, i64, i32, ptr)
declare ptr @ascdbg_target(ptr, ptr)
declare void @ascdbg_stored(ptr, i64, i32, ptr)
declare ptr @ascdbg_memmove(ptr, ptr, i64)
declare ptr @ascdbg_memset(ptr, i32, i64)
declare i32 @ascdbg_printf(ptr, ...)
declare void @ascdbg_host_access(ptr, i64, i64, i32)
"""
_FRAME_WORDS = 4  # before a frame's variables
_INDIRECT = 1 << 31
_BATCH_MARK = " align 256 "  # See `__schedmode__` in language.h.
_REGISTER_MARK = " align 512 "  # And `__simd_vf__`.
_SIZES = {"half": 2, "float": 4, "double": 8, "ptr": 8}

_VALUE = r'%(?:[-\w.$]+|"[^"]*")'
_POINTER = rf"(?:{_VALUE}|@[-\w.$]+|null|inttoptr \(i64 \d+ to ptr\))"
_TYPE = r"<.*?>|\[.*\]|\{.*\}|\S+"
_DECLARE = re.compile(rf"dbg[._]declare\((?:metadata )?ptr ({_VALUE}), (?:metadata )?(!\d+)")
_ALLOCA = re.compile(rf"  ({_VALUE}) = alloca ")
_LABEL = re.compile(r"([-\w.$]+):")
_LOAD = re.compile(
    rf"(  {_VALUE} = load (?:volatile )?(?!atomic)(.+), ptr )({_POINTER})(, align .*)"
)
_STORE = re.compile(
    rf"(  store (?:volatile )?(?!atomic)({_TYPE}) .+, ptr )({_POINTER})(, align .*)"
)
_MEMORY_INTRINSIC = re.compile(
    r"  call void @llvm\.mem(cpy|move|set)\.[\w.]+\((.*), i1 \w+\)(?:.*?(, !dbg !\d+))?"
)
_LIBRARY_CALL = re.compile(r"\b(?:call|invoke) [^@]*@(\w+)\((.*)\)")
_LIBRARY_BUFFERS: dict[str, list[tuple[int, int, int | None, bool]]] = {
    "read": [(1, 2, None, True)],
    "write": [(1, 2, None, False)],
    "fread": [(0, 1, 2, True)],
    "fwrite": [(0, 1, 2, False)],
    "memcmp": [(0, 2, None, False), (1, 2, None, False)],
    "_ZNSt3__113basic_ostreamIcNS_11char_traitsIcEEE5writeEPKcl": [(1, 2, None, False)],
    "_ZNSt3__113basic_istreamIcNS_11char_traitsIcEEE4readEPcl": [(1, 2, None, True)],
    "_ZNSo5writeEPKcl": [(1, 2, None, False)],
    "_ZNSi4readEPcl": [(1, 2, None, True)],
}
"""The C library has no hooks. By position: a buffer, its size and count, and if it is written."""
_WORKSPACE_MARK = re.compile(r"  call void @llvm\.var\.annotation[.\w]*\(ptr (%[\w.]+),")
"""`__kfc_workspace__` is the one annotation that goes on a variable."""
_NO_HOOK_BEFORE = re.compile(r" = (?:phi|landingpad) |\bdbg[._]|_task_type_|!annotation|^    ")
_JUMP_TARGET = re.compile(r"label %([-\w.$]+)")
_JUMP_STATEMENTS = ("break", "continue", "return", "goto")
_MAY_REPORT = re.compile(r"\b(?:call|invoke|load|store|[su]div|[su]rem|unreachable)\b")


def instrument(
    ir: str,
    sources: Mapping[str, Source],
    kernel_types: Mapping[str, KernelType],
    narrowed: Narrowed,
) -> tuple[str, Symbols, Catalogue]:
    ir = with_copies(ir)
    info, module = DebugInfo(ir, sources), llvm.Module(ir)
    threads = ThreadCode(module, has_threads(ir))
    device_functions = module.reached_from(kernel_types)
    marks = reads.marks(module, info, device_functions - threads.symbols)
    if threads.may_signal:
        marks |= reads.marks(module, info, threads.symbols, in_threads=True)
    following = Following(ir, module, info, device_functions | threads.symbols, sources, narrowed)
    in_gm = GmTables(ir, info)
    tables, users = [_HOOKS, DECLARATIONS, in_gm.table()], dict[str, DeviceFunction]()

    def instrumented(found: re.Match[str]) -> str:
        header, symbol, body = found.groups()
        lines = following.lines(symbol)
        node = info.node(llvm.debug_reference(header))
        if info.is_users(node) or "@ascdbg_forward(" in body:
            frame = _Frame(info, node, lines, sources.get(info.file(node)), marks.get(symbol, {}))
            frame.function.kernel_type = kernel_types.get(symbol)
            frame.function.is_batch = _BATCH_MARK in header
            on_device = symbol in device_functions
            lines = frame.hooked(lines, on_device)
            if (on_device or symbol in threads.symbols) and info.is_users(node):
                users[symbol] = frame.declared(llvm.debug_reference(header))
            tables.append(frame.size_table())
        if symbol in device_functions or symbol in threads.symbols:
            lines = in_gm.in_device_code(lines)
        if symbol in threads.symbols:
            return threads.definition(header, symbol, lines)
        lines = threads.guarded(symbol, lines)
        if _REGISTER_MARK in header:
            lines = _as_register_function(lines)
        return "\n".join([header, *_with_access_hooks(lines)]) + "}"

    hooked = llvm.FUNCTION.sub(instrumented, in_gm.in_variables(ir))
    bodies = {
        symbol: module.functions[symbol].body if symbol in module.functions else ""
        for symbol in device_functions | threads.symbols
    }
    catalogue = catalogue_of(ir, info, users, bodies)
    return (
        hooked + "\n".join([*tables, threads.declarations(), catalogue.table(), ""]),
        info.symbols,
        catalogue,
    )


class _Frame:
    """Adds a function to the symbols, and the upkeep of its frame to its code."""

    def __init__(
        self,
        info: DebugInfo,
        node: Node,
        lines: list[str],
        source: Source | None,
        marks: Mapping[str, int],
    ) -> None:
        self._info, self._source, self._marks = info, source, marks
        self._prologue = next(
            i for i, line in enumerate(lines) if not _ALLOCA.match(line) and not _LABEL.match(line)
        )
        made_later = {line.split()[0] for line in lines[self._prologue :] if " = " in line}
        declared = [
            (found[1], info.node(found[2]))
            for line in lines
            if (found := _DECLARE.search(line)) and found[1] not in made_later
        ]
        self._addresses = [address for address, _ in declared]
        self._variables = [variable for _, variable in declared]
        self.function: Function = info.function(node, self._variables)
        self._index = len(info.symbols.functions)
        info.symbols.functions.append(self.function)
        self._places: dict[Place, int] = {}
        self._loops = 0
        self._labels: set[str] = set()
        self._last_line = self._last_place = -1

    def declared(self, reference: str) -> DeviceFunction:
        return DeviceFunction(self._index, reference, self._variables)

    def size_table(self) -> str:
        sizes = [len(self._addresses), *map(self._size, self.function.variables)]
        values = ", ".join(f"i32 {size}" for size in sizes)
        return f"@ascdbg.sizes.{self._index} = private constant [{len(sizes)} x i32] [{values}]"

    def _size(self, variable: Variable) -> int:
        types = self._info.symbols.types
        type_ = types[variable.type]
        if self._source is None and (variable.name == "this" or type_.kind == "reference"):
            return types[type_.target].size - _INDIRECT
        return type_.size

    def _place(self, location: Node) -> int:
        line, column = int(location["line"]), int(location.get("column", 0))
        place = Place(self._index, line, column, tuple(self._info.scopes(location)))
        if place not in self._places:
            self._places[place] = len(self._info.symbols.places)
            self._info.symbols.places.append(place)
        return self._places[place]

    def _entry(self) -> Iterator[str]:
        yield f"  %ascdbg.frame = alloca [{_FRAME_WORDS + len(self._addresses)} x ptr], align 8"
        for loop in range(1, self._loops + 1):
            yield f"  %ascdbg.loop{loop} = alloca i64"
            yield f"  store i64 0, ptr %ascdbg.loop{loop}"
        for slot, address in enumerate(self._addresses, _FRAME_WORDS):
            yield f"  %ascdbg.slot{slot} = getelementptr ptr, ptr %ascdbg.frame, i32 {slot}"
            yield f"  store ptr {address}, ptr %ascdbg.slot{slot}"
        place = self._place({"is": "", "line": str(self.function.line)}) if self._source else -1
        yield (
            f"  call void @ascdbg_enter(ptr %ascdbg.frame, i32 {self._index}, i32 {place},"
            f" ptr @ascdbg.sizes.{self._index})"
        )

    def hooked(self, lines: list[str], on_device: bool) -> list[str]:
        body = list(self._hooked_body(lines[self._prologue :], on_device))
        return [*lines[: self._prologue], *self._entry(), *body]

    def _hooked_body(self, lines: list[str], on_device: bool) -> Iterator[str]:
        announce_kernel = bool(self.function.kernel_type)
        for line in llvm.whole_instructions(lines):
            location = self._info.node(llvm.debug_reference(line))
            if label := _LABEL.match(line):
                self._labels.add(label[1])
                self._last_line = self._last_place = -1
            elif self._source and int(location.get("line", 0)) and not _NO_HOOK_BEFORE.search(line):
                if announce_kernel:
                    yield f"  call void @ascdbg_kernel(i32 {self._index})"
                    announce_kernel = False
                yield from self._hooks_before(line, location, self._source, on_device)
            if line.startswith(("  ret ", "  resume ")):
                yield "  call void @ascdbg_leave(ptr %ascdbg.frame)"
            yield from line.split("\n")

    def _hooks_before(
        self, instruction: str, location: Node, source: Source, on_device: bool
    ) -> Iterator[str]:
        offset = source.offset(int(location["line"]), int(location.get("column", 0)))
        line, place = source.statement_line(int(location["line"])), self._place(location)
        if " volatile " in instruction:
            self._info.symbols.volatile.add(place)
        place |= self._marks.get(instruction, 0)
        targets = _JUMP_TARGET.findall(instruction) if instruction.startswith("  br ") else []
        is_written = source.code.startswith(_JUMP_STATEMENTS, offset)
        # Any other plain jump belongs to a brace or a loop's header.
        is_implied = len(targets) == 1 and not is_written
        # The compiler's own loops, as over an array's constructors, have no variable to watch.
        is_users_loop = is_written or "!llvm.loop" in instruction
        goes_round = is_users_loop and not self._labels.isdisjoint(targets)
        if line != self._last_line and not is_implied:
            yield f"  call void @ascdbg_line(ptr %ascdbg.frame, i32 {place}, i32 {line})"
            self._last_line, self._last_place = line, place
            if on_device:
                self._info.symbols.stops.append(place & ~MARKS)
        elif place != self._last_place and (goes_round or _MAY_REPORT.search(instruction)):
            yield f"  store i32 {place}, ptr %ascdbg.frame"
            self._last_place = place
        if goes_round:
            self._loops += 1
            yield f"  call void @ascdbg_loop(ptr %ascdbg.loop{self._loops})"


def _as_register_function(lines: list[str]) -> list[str]:
    """The trace begins and ends in the caller's frame, even if that makes a plain call."""
    hooked = []
    for line in lines:
        if line.startswith("  call void @ascdbg_enter("):
            hooked.append("  call void @ascdbg_enter_function()")
        hooked.append(line)
        if line.startswith("  call void @ascdbg_leave("):
            hooked.append("  call void @ascdbg_leave_function()")
    return hooked


def _with_access_hooks(lines: list[str]) -> list[str]:
    on_stack = {found[1] for line in lines if (found := _ALLOCA.match(line))}
    scratches: dict[str, str] = {}
    hooked: list[str] = []

    def scratch_for(type_: str) -> str:
        return scratches.setdefault(type_, f"%ascdbg.scratch{len(scratches)}")

    for number, line in enumerate(lines):
        access = _LOAD.match(line) or _STORE.match(line)
        if not access and (call := _LIBRARY_CALL.search(line)) and call[1] in _LIBRARY_BUFFERS:
            hooked += _buffer_hooks(call[1], call[2])
        if access and access[3] not in on_stack:
            head, type_, pointer, tail = access.groups()
            used, scratch, size = f"%ascdbg.at{number}", scratch_for(type_), _shape(type_, tail)
            if access.re is _LOAD:
                hook = f"@ascdbg_source(ptr {pointer}, {size}, ptr {scratch})"
                hooked += [f"  {used} = call ptr {hook}", head + used + tail]
            else:
                hooked += [
                    f"  {used} = call ptr @ascdbg_target(ptr {pointer}, ptr {scratch})",
                    head + used + tail,
                    f"  call void @ascdbg_stored(ptr {pointer}, {size}, ptr {scratch})",
                ]
        elif (intrinsic := _MEMORY_INTRINSIC.match(line)) and "!annotation" not in line:
            hooked += _memory_call(intrinsic, number)
        elif marked := _WORKSPACE_MARK.match(line):
            hooked.append(f"  call void @ascdbg_workspace_in(ptr {marked[1]})")
        elif "@mem" in line or "@printf" in line:
            line = re.sub(r"@mem(?:cpy|move)\(", "@ascdbg_memmove(", line)
            hooked.append(re.sub(r"@(memset|printf)\(", r"@ascdbg_\1(", line))
        else:
            hooked.append(line)
    first = 1 if _LABEL.match(hooked[0]) else 0
    hooked[first:first] = [
        f"  {name} = alloca {type_}, align 16" for type_, name in scratches.items()
    ]
    return hooked


def _buffer_hooks(function: str, listed: str) -> Iterator[str]:
    arguments = [each.split() for each in listed.split(", ")]
    for buffer, size, count, writes in _LIBRARY_BUFFERS[function]:
        try:
            given = arguments[buffer], arguments[size], arguments[count] if count else ["i64", "1"]
        except IndexError:  # The program's own function of that name.
            return
        if [each[:1] for each in given] == [["ptr"], ["i64"], ["i64"]] and ")" not in given[0][-1]:
            values = ", ".join(f"{each[0]} {each[-1]}" for each in given)
            yield f"  call void @ascdbg_host_access({values}, i32 {writes:d})"


def _memory_call(intrinsic: re.Match[str], number: int) -> list[str]:
    # An unnamed result would renumber every later value.
    call = f"  %ascdbg.result{number} = call ptr"
    if intrinsic[1] != "set":
        return [f"{call} @ascdbg_memmove({intrinsic[2]})"]
    target, byte, size = intrinsic[2].rsplit(", ", 2)
    return [
        f"  %ascdbg.byte{number} = zext {byte} to i32",
        f"{call} @ascdbg_memset({target}, i32 %ascdbg.byte{number}, {size})",
    ]


def _shape(type_: str, tail: str) -> str:
    """A hook's arguments for an access: its size, and whether it is one aligned number."""
    integer = re.fullmatch(r"i(\d+)", type_)
    size = (int(integer[1]) + 7) // 8 if integer else _SIZES.get(type_)
    if size is None:
        return f"i64 ptrtoint (ptr getelementptr ({type_}, ptr null, i32 1) to i64), i32 0"
    is_number = size in (1, 2, 4, 8) and int(re.findall(r"\d+", tail)[0]) >= size
    element = Element.INTEGER if integer or type_ == "ptr" else Element.FLOAT
    return f"i64 {size}, i32 {element if is_number else Element.BYTES:d}"
