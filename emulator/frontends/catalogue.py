"""Every name that a program may use, in both languages, and whether an architecture has it."""

from __future__ import annotations

import inspect
from collections import defaultdict
from collections.abc import Iterator
from typing import Any, Literal

from msgspec import Struct

from emulator.frontends.cpp import simt_library
from emulator.frontends.cpp.names import lacking_names, register_names, written_in_cpp
from emulator.frontends.pyasc.modules import exports
from emulator.library.api import all_apis
from emulator.library.forms.declaring import Form
from emulator.library.forms.types import described, having
from emulator.library.register.calls import all_calls
from emulator.machine.profiles import DAV_3510

Status = Literal["supported", "not-on-arch", "unsupported"]
Language = Literal["python", "c++"]


class Entry(Struct, frozen=True):
    name: str
    status: Status
    types: list[str]
    """The element types that it takes, where a table says so."""
    language: Language


def catalogue(arch: str) -> list[Entry]:
    return [*_in_python(arch), *sorted(_in_cpp(arch), key=lambda entry: entry.name)]


def _declared(name: str, forms: list[Form], arch: str, language: Language) -> Entry:
    here = [form for form in forms if form.exists_on(arch)]
    types = {described(pair) for form in here if form.types for pair in form.types.on(arch)}
    return Entry(name, "supported" if here else "not-on-arch", sorted(types), language)


def _in_python(arch: str) -> Iterator[Entry]:
    forms = {api.python: [f for f in api.forms if f.python is not False] for api in all_apis()}
    for name, value in python_names().items():
        if name in forms:
            yield _declared(name, forms[name], arch, "python")
        else:
            lacks = getattr(value, "is_unsupported", False)
            yield Entry(name, "unsupported" if lacks else "supported", [], "python")


def _in_cpp(arch: str) -> Iterator[Entry]:
    by_name = defaultdict[str, list[Form]](list)  # Some are both basic and high-level.
    for api in all_apis():
        by_name[api.name] += [form for form in api.forms if form.cpp]
    for name, forms in by_name.items():
        if forms and not name.startswith("ascdbg::"):
            yield _declared(name, forms, arch, "c++")
    others = [*_in_register_functions(arch)]
    others += [Entry(name, "supported", [], "c++") for name in written_in_cpp()]
    yield from others
    status: Status = "supported" if arch == DAV_3510.name else "not-on-arch"
    for name in simt_library.names() - by_name.keys() - {entry.name for entry in others}:
        yield Entry(name, status, [], "c++")
    yield from (Entry(name, "unsupported", [], "c++") for name in lacking_names())


def _in_register_functions(arch: str) -> Iterator[Entry]:
    status: Status = "supported" if arch in having("register_functions") else "not-on-arch"
    types = defaultdict[str, set[str]](set, {name: set() for name in register_names()})
    for call in all_calls():
        types[call.name].update(call.element_types if status == "supported" else ())
    # The C API has some names for memory and for registers too.
    for name in types.keys() - {api.name for api in all_apis()}:
        yield Entry(name, status, sorted(types[name]), "c++")


def python_names() -> dict[str, Any]:
    """Every exported name and public method, by its full spelling."""
    found = {}
    for module, contents in sorted(exports().items()):
        for name, value in sorted(contents.items()):
            found[f"{module}.{name}"] = value
            for member, method in _methods(value):
                found[f"{module}.{name}.{member}"] = method
    return found


def _methods(value: Any) -> Iterator[tuple[str, Any]]:
    if isinstance(value, type) and value.__module__.startswith("emulator.frontends"):
        for name, method in inspect.getmembers(value, inspect.isfunction):
            if not name.startswith("_") and name not in ("at", "describe", "over", "point_at"):
                yield name, method
