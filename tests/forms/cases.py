"""An example call for every declared form.

Most need nothing but their declaration. The others get values from a module in examples/, whose
`EXAMPLES` maps a pattern of names to a dict, or to a function of the form that gives one:

| Key | Value |
|---|---|
| A tensor's name | Its `Space`, or the array that it holds, or both as a tuple |
| Another parameter's name | What Python would pass; `Spelled` if C++ must spell it otherwise |
| `T`, `R`, `U`, ... | The name of that element type |
| `before` | A function of the `Kernel`, run just before the call |
| `arch` | The product, if the first that has the form will not do |
| `cores` | `vector`, `cube` or `mixed` |
"""

import importlib
import re
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from emulator.library.api import all_apis
from emulator.library.forms.declaring import Api, Form
from emulator.library.forms.parameters import CPP_TYPES, ELEMENTS, REQUIRED, R, T
from emulator.library.forms.types import COLUMNS
from emulator.library.structure import Structure
from emulator.machine.dtypes import DType, dtype_named
from emulator.machine.profiles import Space

COUNT = 64
"""The elements that a vector call works on."""
BYTES = 4096
"""Of each tensor."""

_USUAL = {"count": COUNT, "mask": COUNT, "scalar": 3, "value": 3, "src": 3, "repeat": 1}
_BY_CPP_NAME = {cpp: name for name, cpp in CPP_TYPES.items()}
_ARCHS = sorted(COLUMNS, key=lambda arch: arch != "dav-2201")


class Spelled(NamedTuple):
    cpp: str
    value: Any


class Place(NamedTuple):
    space: Space
    address: int
    dtype: DType
    contents: np.ndarray


@dataclass
class Case:
    api: Api
    form: Form
    arch: str
    types: dict[str, DType]
    arguments: dict[str, Any]
    before: Any
    cores: str

    def __str__(self):
        return f"{self.api.name}, form {self.api.forms.index(self.form)}"

    @property
    def places(self):
        values = (v if isinstance(v, list) else [v] for v in self.arguments.values())
        return [each for listed in values for each in listed if isinstance(each, Place)]


@cache
def _examples():
    files = sorted(Path(__file__).with_name("examples").glob("*.py"))
    modules = (importlib.import_module(f"tests.forms.examples.{file.stem}") for file in files)
    return [(re.compile(k), v) for module in modules for k, v in module.EXAMPLES.items()]


def _given(api, form):
    given = {}
    for pattern, values in _examples():
        if pattern.fullmatch(api.name.removeprefix("AscendC::").removesuffix("_sync")):
            given |= values(form) if callable(values) else values
    return given


def _types(form, arch, given):
    pairs = form.types.on(arch) if form.types else [("float32", "float32")]
    source, result = min(pairs, key=lambda pair: "float" not in pair[0] or "bfloat" in pair[0])
    source = given.get(T, source)
    names = dict.fromkeys(ELEMENTS, source) | {R: result}
    return {letter: dtype_named(given.get(letter, name)) for letter, name in names.items()}


def _place(parameter, dtype, given, number):
    parts = given if isinstance(given, tuple) else (given,)
    usual = Space.GM if "Global" in parameter.cpp else Space.UB
    usual = usual if parameter.space is None else parameter.space
    space = next((part for part in parts if isinstance(part, Space)), usual)
    random = np.random.default_rng(number).uniform(-6, 6, BYTES // dtype.size)
    random = np.abs(random) if dtype.is_unsigned() else random
    contents = next((part for part in parts if isinstance(part, np.ndarray)), random)
    address = 0 if space in (Space.BIAS, Space.FIXBUF) else number * BYTES
    return Place(space, address, dtype, contents.astype(dtype.numpy))


def _value(parameter, types, given, numbers):
    name, holds = parameter.name, parameter.holds
    dtype = types.get(parameter.element) or dtype_named(
        _BY_CPP_NAME.get(parameter.element, "uint8")
    )
    if holds == "tensor":
        return _place(parameter, dtype, given.get(name), next(numbers))
    if holds == "type":
        return dtype
    if holds == "list" and parameter.kind.holds == "tensor":
        return [_value(parameter.kind, types, given, numbers) for _ in range(parameter.length)]
    if holds == "list" and name == "mask":
        return [(1 << COUNT) - 1, 0]
    if name in given:
        return given[name]
    if parameter.default is not REQUIRED:
        return parameter.default
    if isinstance(parameter.kind, type) and issubclass(parameter.kind, Structure):
        return parameter.kind()
    if parameter.use != "passed":
        return 0
    if parameter.kind:
        return next(iter(parameter.kind))
    return _USUAL.get(name, 8 if re.search("rep(eat)?_stride", name) else 1)


def _case(api, form):
    given = _given(api, form)
    arch = given.get("arch") or next(arch for arch in _ARCHS if form.exists_on(arch))
    types, numbers = _types(form, arch, given), iter(range(100))
    parameters = {each.name: each for each in (*form.python_parameters, *form.inputs)}
    arguments = {name: _value(each, types, given, numbers) for name, each in parameters.items()}
    cores = given.get("cores") or form.core or "vector"
    return Case(api, form, arch, types, arguments, given.get("before"), cores)


@cache
def all_cases():
    """The calls inside our own C++ classes are run by the tests of the C++ front end."""
    public = (api for api in all_apis() if not api.name.startswith("ascdbg::"))
    return [_case(api, form) for api in public for form in api.forms]
