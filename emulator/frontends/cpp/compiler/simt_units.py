"""Finds the programs that use SIMT. The others must not pay for its names, or clash with them."""

import re

from emulator.frontends.cpp.compiler import ir as llvm
from emulator.frontends.cpp.compiler.kernel_types import SYMBOL
from emulator.frontends.cpp.compiler.preprocess import Expansion

BUILTIN = "ascdbg/simt/builtin.h"

SIMT_WORDS = re.compile(
    r"\b(?:__simt_(?:vf|callee)__|__launch_bounds__|threadIdx|Simt|(?:block|grid)(?:Idx|Dim)\.x)\b"
    r"|\bdim3\s+\w+\s*[({=;]"
)
IDENTITY = re.compile(r"@ascdbg_(?:thread_idx|block_idx|block_dim|grid_dim)\b")

_BOUNDS = re.compile(
    rf"\{{ ptr ({SYMBOL}), ptr ({SYMBOL}), ptr (?:{SYMBOL}), i32 \d+, ptr (@[\w.]+)"
)
_BOUNDS_NOTE = 'c"ascdbg threads\\00"'
_PROLOGUE = re.compile(r"  \S+ = alloca |[-\w.$]+:")


def uses_simt(expansion: Expansion) -> bool:
    is_included = any("simt" in name for name in expansion.own_headers)
    return is_included or bool(SIMT_WORDS.search(expansion.text))


def has_threads(ir: str) -> bool:
    return "@ascdbg_thread_" in ir or bool(IDENTITY.search(ir))


def with_launch_bounds(ir: str) -> str:
    """Turns each `__launch_bounds__` into a call, since annotations do not outlast carving."""
    if _BOUNDS_NOTE not in ir:
        return ir
    values = dict(re.findall(r"^(@[\w.]+) = (.*)", ir, re.M))
    bounds = {
        symbol: re.findall(r"i32 (-?\d+)", values[arguments])[-1:] or ["0"]
        for symbol, note, arguments in _BOUNDS.findall(values["@llvm.global.annotations"])
        if _BOUNDS_NOTE in values[note]
    }

    def limited(found: re.Match[str]) -> str:
        header, symbol, body = found.groups()
        if symbol not in bounds:
            return found[0]
        lines = body.split("\n")
        lines.insert(prologue(lines), f"  call void @ascdbg_thread_limit(i32 {bounds[symbol][0]})")
        return "\n".join([header, *lines]) + "}"

    return llvm.FUNCTION.sub(limited, ir) + "\ndeclare void @ascdbg_thread_limit(i32)\n"


def prologue(lines: list[str]) -> int:
    """How many of a function's lines only make room for variables."""
    return next(number for number, line in enumerate(lines) if not _PROLOGUE.match(line))
