"""Finds a program's kernels in its IR, and which kinds of core each needs."""

import re
from collections.abc import Iterable, Mapping

_SYMBOL = r'@[-\w.$]+|@"[^"]*"'
_TEXT = re.compile(rf'^({_SYMBOL}) = [^\n]* c"ascdbg ([^"]*)\\00"', re.MULTILINE)
_ANNOTATION = re.compile(rf"\{{ ptr ({_SYMBOL}), ptr ({_SYMBOL}),")
_TASK_TYPE = re.compile(r"ascdbg_task_type_KERNEL_TYPE_([A-Z\d_]+)")
_BUFFER_IN_UB = re.compile(r"TPositionE(?:9|10|11)E|HardwareE1E|5arrayINS_2InILm1E")
"""Mangled template arguments. Copies serve both kinds of core, so only their buffers tell."""
_QUALIFIERS = {
    "vector": "AIV_ONLY",
    "cube": "AIC_ONLY",
    "mix 0 1": "MIX_AIV_1_0",
    "mix 1 0": "MIX_AIC_1_0",
    "mix 1 1": "MIX_AIC_1_1",
    "mix 1 2": "MIX_AIC_1_2",
}


class KernelTypes:
    """Reads the annotations that `__global__`, `__vector__` and the like leave on kernels, and
    those by which a generated declaration says which kind of core it needs."""

    def __init__(self, ir: str, bodies: Mapping[str, str]) -> None:
        self._bodies = bodies
        self._notes: dict[str, set[str]] = {}
        texts = dict(_TEXT.findall(ir))
        annotations = re.search(r"^@llvm\.global\.annotations.*", ir, re.MULTILINE)
        for symbol, text in _ANNOTATION.findall(annotations[0] if annotations else ""):
            self._notes.setdefault(symbol, set()).add(texts.get(text, ""))
        self._kernels = [symbol for symbol, notes in self._notes.items() if "kernel" in notes]
        self.device_functions = self._reached_from(self._kernels)

    def _reached_from(self, roots: Iterable[str]) -> set[str]:
        reached, pending = set(), list(roots)
        while pending:
            symbol = pending.pop()
            if symbol not in reached:
                reached.add(symbol)
                pending += re.findall(_SYMBOL, self._bodies.get(symbol, ""))
        return reached

    def type_of(self, symbol: str) -> str:
        """The vendor's name for the kernel's type, or nothing if `symbol` is no kernel."""
        if symbol not in self._kernels:
            return ""
        for note in self._notes[symbol] & _QUALIFIERS.keys():
            return _QUALIFIERS[note]
        reached = self._reached_from([symbol])
        called = " ".join(reached)
        if stated := _TASK_TYPE.search(called):
            return stated[1]
        needed = {note for each in reached for note in self._notes.get(each, ())}
        if "cube" not in needed:
            return "AIV_ONLY"
        return "MIX_AIC_1_2" if "vector" in needed or _BUFFER_IN_UB.search(called) else "AIC_ONLY"
