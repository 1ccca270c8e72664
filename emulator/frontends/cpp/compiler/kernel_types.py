"""Finds a program's kernels in its IR, and which kinds of core each needs."""

import re

from emulator.frontends.cpp.compiler.debug_info import DebugInfo
from emulator.frontends.cpp.compiler.ir import Module, debug_reference

SYMBOL = r'@[-\w.$]+|@"[^"]*"'
_TEXT = re.compile(rf'^({SYMBOL}) = [^\n]* c"ascdbg ([^"]*)\\00"', re.MULTILINE)
_ANNOTATION = re.compile(rf"\{{ ptr ({SYMBOL}), ptr ({SYMBOL}),")
_TASK_TYPE = re.compile(r"ascdbg_task_type_KERNEL_TYPE_([A-Z\d_]+)")
_KEYED_TYPE = re.compile(r"ascdbg_key_KERNEL_TYPE_(\w+)<(\d+)UL*>")
_NUMBERING = re.compile(r"[!#]\d+|@\.str[.\d]*|\.\d+\b")
_QUALIFIERS = {
    "vector": "AIV_ONLY",
    "cube": "AIC_ONLY",
    "mix 0 1": "MIX_AIV_1_0",
    "mix 1 0": "MIX_AIC_1_0",
    "mix 1 1": "MIX_AIC_1_1",
    "mix 1 2": "MIX_AIC_1_2",
}


class Kernels:
    """Reads the annotations that `__global__`, `__vector__` and the like leave on kernels, and
    those by which a generated declaration says which kind of core it needs."""

    def __init__(self, ir: str) -> None:
        self.ir, self.module = ir, Module(ir)
        self._notes: dict[str, set[str]] = {}
        texts = dict(_TEXT.findall(ir))
        annotations = re.search(r"^@llvm\.global\.annotations.*", ir, re.MULTILINE)
        for symbol, text in _ANNOTATION.findall(annotations[0] if annotations else ""):
            self._notes.setdefault(symbol, set()).add(texts.get(text, ""))
        self.symbols = {each for each in self.module.functions if "kernel" in self.notes(each)}
        self.symbols |= self._launched_directly()

    def _launched_directly(self) -> set[str]:
        """The CPU twin launches any function. One that leads to no `__global__` is the kernel."""
        functions = self.module.functions
        return {
            callee
            for symbol, function in functions.items()
            if "launcher" in self.notes(symbol)
            for callee in functions.keys() & re.findall(SYMBOL, function.body)
            if self.symbols.isdisjoint(self.module.reached_from([callee]))
        }

    def notes(self, symbol: str) -> set[str]:
        return self._notes.get(symbol, set())

    def name_of(self, symbol: str) -> str:
        function = self.module.functions.get(symbol)
        reference = debug_reference(function.header if function else "")
        return DebugInfo(self.ir, ()).node(reference).get("name", symbol[1:])

    def stated_type(self, kernel: str) -> str:
        """The vendor's name for the type that the kernel states, if it does."""
        for note in self.notes(kernel) & _QUALIFIERS.keys():
            return _QUALIFIERS[note]
        stated = _TASK_TYPE.search(" ".join(sorted(self.module.reached_from([kernel]))))
        return stated[1] if stated else ""

    def keyed_types(self, kernel: str) -> dict[int, str]:
        """Those that `KERNEL_TASK_TYPE` states for tiling keys."""
        marks = (each for each in self.module.reached_from([kernel]) if "key" in self.notes(each))
        stated = (_KEYED_TYPE.fullmatch(self.name_of(each)) for each in sorted(marks))
        return {int(found[2]): found[1] for found in stated if found}

    def needs(self, kernel: str, kind: str) -> bool:
        return any(kind in self.notes(each) for each in self.module.reached_from([kernel]))

    def code_of(self, kernel: str) -> set[str]:
        functions = map(self.module.functions.get, self.module.reached_from([kernel]))
        return {without_numbering(each.body) for each in functions if each}


def without_numbering(code: str) -> str:
    """Equal code in two modules differs in the numbers of its metadata, strings and types."""
    return _NUMBERING.sub("", code)


def inferred_type(kernel: str, cube: Kernels, vector: Kernels) -> str:
    """For a kernel that states none. One whose passes differ has work for both kinds of core."""
    if not cube.needs(kernel, "cube"):
        return "AIV_ONLY"
    is_mixed = vector.needs(kernel, "vector") or (
        kernel in vector.symbols and cube.code_of(kernel) != vector.code_of(kernel)
    )
    return "MIX_AIC_1_2" if is_mixed else "AIC_ONLY"
