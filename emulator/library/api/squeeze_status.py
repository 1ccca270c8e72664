"""Reads AR, in which register functions count the bytes that they have squeezed out."""

from __future__ import annotations

from emulator.library.forms.declaring import c_api, form, internal
from emulator.library.forms.parameters import I64
from emulator.library.forms.types import having
from emulator.library.kernel import Kernel
from emulator.library.vector import results
from emulator.machine.dtypes import INT64


def _read_ar(kernel: Kernel) -> int:
    results.await_results(kernel)
    return int(results.read(kernel, results.AR, INT64))


_READ = form(
    _read_ar, returns=I64, direct=True, reads=True, python=False, on=having("register_functions")
)
internal("ReadAr", _READ, spelling="GetSpr")
for _name in ("asc_get_squeeze_status", "asc_get_ar_spr"):
    c_api(_name, _READ)
