"""Writes a C++ program that makes each example call in a launch of its own."""

import re
from enum import IntEnum
from functools import cache

from emulator.frontends.cpp.structures import field_key
from emulator.library.enums import position_of
from emulator.library.forms.parameters import CPP_TYPES, ELEMENTS, T
from emulator.library.structure import Structure
from emulator.machine.dtypes import DType
from emulator.machine.profiles import Space
from tests.forms.cases import BYTES, Place, Spelled
from tests.support import ROOT

GM_BYTES = 40 * BYTES

_QUALIFIERS = {"UB": "ubuf", "L1": "cbuf", "L0A": "ca", "L0B": "cb", "L0C": "cc"}
_QUALIFIERS |= {"BIAS": "biasbuf", "FIXBUF": "fbuf"}
_KERNELS = {"vector": "__vector__", "cube": "__cube__", "mixed": "__mix__(1, 2)"}


@cache
def _field_names(struct):
    """The headers' words by key, with those of this struct winning."""
    headers = sorted((ROOT / "emulator/frontends/cpp/include").rglob("*.h"))
    text = "".join(path.read_text("utf-8") for path in headers)
    own = re.findall(rf"(?:struct|union) {struct} {{.*?^}};", text, re.S | re.M)
    return {field_key(word): word for word in re.findall(r"\w+", text + "".join(own))}


def _assignments(target, value):
    if isinstance(value, Structure):
        names = _field_names(type(value).__name__)
        for field in value.__struct_fields__:
            item = getattr(value, field)
            if item is not None and not isinstance(item, DType):
                yield from _assignments(f"{target}.{names[field_key(field)]}", item)
    elif isinstance(value, list | tuple):
        for index, item in enumerate(value):
            yield from _assignments(f"{target}[{index}]", item)
    else:
        yield f"{target} = static_cast<std::remove_reference_t<decltype({target})>>({+value});"


def _tensor(cpp, place):
    if cpp.endswith("*") and place.space is Space.GM:
        return f"({cpp})(gm + {place.address})"
    if cpp.endswith("*"):
        return f"(__{_QUALIFIERS[place.space.name]}__ {cpp}){place.address}"
    if place.space is Space.GM:
        return f"in_gm<{CPP_TYPES[place.dtype.name]}>(gm + {place.address})"
    size = max(BYTES, place.contents.nbytes) * 8 // place.dtype.bits
    return f"{cpp}(TPosition::{position_of(place.space).name}, {place.address}, {size})"


class _Call:
    def __init__(self, case):
        self._case = case

    def _type(self, parameter):
        bare = parameter.cpp.removeprefix("const ").removesuffix("&")
        bare = (
            bare.replace("config.format", f"{self._case.arguments.get('config', [''])[0]}.format")
            if "config.format" in bare
            else bare
        )
        return self._with_types(bare)

    def _with_types(self, cpp):
        return re.sub(
            rf"\b({'|'.join(ELEMENTS)})\b", lambda m: CPP_TYPES[self._case.types[m[0]].name], cpp
        )

    def _value(self, parameter, value):
        cpp = self._type(parameter)
        if isinstance(value, Spelled):
            return value.cpp
        if isinstance(value, Place):
            return _tensor(cpp, value)
        if parameter.holds == "structure":
            return (
                f"[] {{ {cpp} made{{}}; {' '.join(_assignments('made', value))} return made; }}()"
            )
        if isinstance(value, IntEnum) and parameter.cpp == type(value).__name__:
            return f"{cpp}::{value.name}"
        return (
            f"static_cast<{cpp}>({+value}{'u' if value >> 63 == 1 else ''})"
            if isinstance(value, int)
            else f"static_cast<{cpp}>({value})"
        )

    def _template_argument(self, entry):
        if isinstance(entry, str):
            letter = entry if entry in ELEMENTS else T
            return self._with_types(entry.partition("= ")[2] or letter)
        value = self._case.arguments[entry.name]
        if entry.holds == "type":
            return CPP_TYPES[value.name]
        if entry.holds == "structure" and value is entry.default:
            return entry.cpp_default
        return self._value(entry, value)

    def _variable(self, parameter):
        cpp, name = self._type(parameter), parameter.name
        if parameter.use == "output":
            return f"{cpp} {name}{f'[{parameter.length}]' if parameter.length else ''}{{}};"
        value = self._case.arguments[name]
        if parameter.holds == "list" and not isinstance(value, Spelled):
            return (
                f"{cpp} {name}[] = {{{', '.join(self._value(parameter.kind, v) for v in value)}}};"
            )
        return f"auto {name} = {self._value(parameter, value)};"

    def __str__(self):
        form = self._case.form
        templates = ", ".join(map(self._template_argument, form.templates))
        arguments = ", ".join(each.name for each in form.parameters)
        call = f"::{self._case.api.name}{f'<{templates}>' if templates else ''}({arguments});"
        return " ".join([*map(self._variable, form.parameters), call])


def program(cases):
    lines = [
        '#include "kernel_operator.h"',
        '#include "acl/acl.h"',
        "using namespace AscendC;",
        "constexpr SoftmaxConfig without_broadcast{true, 0, 0, SoftmaxMode(1)};",
        "template <class T> __aicore__ GlobalTensor<T> in_gm(GM_ADDR at)",
        "{ GlobalTensor<T> tensor; tensor.SetGlobalBuffer((__gm__ T*)at); return tensor; }",
    ]
    for cores, qualifier in _KERNELS.items():
        own = {number: case for number, case in enumerate(cases) if case.cores == cores}
        lines += [f"__aicore__ void call{n}(GM_ADDR gm) {{ {_Call(c)} }}" for n, c in own.items()]
        lines += [f"__global__ {qualifier} void {cores}_call(int number, GM_ADDR gm) {{"]
        lines += [
            f"switch (number) {{ {' '.join(f'case {n}: return call{n}(gm);' for n in own)} }}}}"
        ]
    lines += ["int main() {", "uint8_t* gm;"]
    lines += [f"aclrtMalloc((void**)&gm, {GM_BYTES}, ACL_MEM_MALLOC_HUGE_FIRST);"]
    lines += [f"{case.cores}_call<<<1>>>({number}, gm);" for number, case in enumerate(cases)]
    return "\n".join([*lines, "aclrtSynchronizeDevice();", "aclrtFree(gm);", "}", ""])
