"""Finds the kernels in a file's preprocessed text, where macros have made their names."""

from __future__ import annotations

import re
from typing import NamedTuple

from emulator.frontends.cpp.compiler.source import code_of

_TOKEN = re.compile(r"\bnamespace\s*([\w:]*)\s*\{|[{};]|\bascdbg_kernel_mark\b")
_MARK = re.compile(r'annotate\s*\(\s*"ascdbg kernel"\s*\)')
_NAME = re.compile(r"\b(?!__attribute__|annotate|noinline)(\w+)\s*\(")
_KEY_TEST = re.compile(r"\bg_tilingKey == \(((?:[^()]|\([^()]*\))*)\)|\bg_tilingKey, ([^()]*)\)")


class Entry(NamedTuple):
    """A `__global__` function."""

    name: str
    """With its namespaces."""
    template: str
    """Its list of template parameters, if it has one."""
    keys: tuple[str, ...]
    """The tiling keys that its own body tests for, as they are written."""


def entries_in(expanded: str) -> dict[str, Entry]:
    code = code_of(_MARK.sub("ascdbg_kernel_mark", expanded))
    entries: dict[str, Entry] = {}
    blocks: list[tuple[str, Entry | None, int]] = []
    """For each open brace: the namespace or the kernel that it opens, and where."""
    declared, statement = None, 0
    for token in _TOKEN.finditer(code):
        if token[0] == "ascdbg_kernel_mark":
            if name := _NAME.search(code, token.end()):
                namespaces = [namespace for namespace, _, _ in blocks if namespace]
                template = re.search(r"\btemplate\s*(<.*>)", code[statement : token.start()], re.S)
                parameters = " ".join(template[1].split()) if template else ""
                declared = Entry("::".join([*namespaces, name[1]]), parameters, ())
                entries.setdefault(declared.name, declared)
            continue
        if token[0].endswith("{"):
            blocks.append((token[1] or "", declared, token.end()))
        elif token[0] == "}" and blocks:
            _, closed, start = blocks.pop()
            if closed:
                entries[closed.name] = closed._replace(keys=_keys(code[start : token.start()]))
        declared, statement = None, token.end()
    return entries


def _keys(body: str) -> tuple[str, ...]:
    tests = _KEY_TEST.findall(body)
    keys = (key for one, several in tests for key in ([one] if one else several.split(",")))
    return tuple(dict.fromkeys(key.strip("() \n") for key in keys))
