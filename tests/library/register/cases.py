"""Register calls with what they should give, built into one kernel and launched once.

A case's code may use the sources `a` and `b` of type T, the results `d` and `e` of type R, the
masks `m`, `p` and `q`, the result masks `r` and `s`, and the pointers `x` to T and `y` to R. All
start random. Its reference takes those that it needs by name, and gives one value or a dict of
them. There `m` has a boolean for each lane of T, and `bits` is all of it.
"""

import inspect
import re
from dataclasses import dataclass, field

import ml_dtypes
import numpy as np

import ascdbg

TYPES = {
    f"{k[0]}{n}": (f"{k}{n}_t", np.dtype(f"{k}{n}"))
    for k in ("int", "uint")
    for n in (8, 16, 32, 64)
}
TYPES |= {
    "f16": ("half", np.dtype("f2")),
    "f32": ("float", np.dtype("f4")),
    "b16": ("bfloat16_t", np.dtype(ml_dtypes.bfloat16)),
    "e4m3": ("fp8_e4m3fn_t", np.dtype(ml_dtypes.float8_e4m3fn)),
    "e5m2": ("fp8_e5m2_t", np.dtype(ml_dtypes.float8_e5m2)),
    "e8m0": ("fp8_e8m0_t", np.dtype("u1")),
    "hif8": ("hifloat8_t", np.dtype("u1")),
    "e2m1": ("fp4x2_e2m1_t", np.dtype("u1")),
    "i4": ("int4x2_t", np.dtype("u1")),
}
SLOT = 1024
NAMES = "abdempqrsxy"
SOURCES, MASKS, POINTERS = "abx", "mpqrs", "xy"


@dataclass
class Case:
    types: str
    """T, or `T>R`. A 2 in front of either makes it a pair of registers."""
    code: str
    reference: object
    given: dict = field(default_factory=dict)
    """Values to repeat in place of random ones."""
    setup: str = ""
    """Runs before the function."""
    close: bool = False

    def __str__(self):
        return f"{self.types} {self.setup}{self.code}"

    @property
    def names(self):
        return [name for name in NAMES if re.search(rf"\b{name}\b", self.code)]

    def type_of(self, name):
        """Its name in C++, its NumPy type and its number of registers."""
        word = self.types.split(">")[0 if name in SOURCES else -1]
        return *TYPES[word.removeprefix("2")], 1 + word.startswith("2")

    def start(self, name, random):
        if name in MASKS:
            return np.resize(self.given.get(name, random.random(256) < 0.6), 256).astype(bool)
        _, dtype, count = self.type_of(name)
        length = (SLOT if name in POINTERS else 256 * count) // dtype.itemsize
        if name in self.given:
            return np.resize(np.array(self.given[name], dtype), length)
        if dtype.kind in "iu":
            return np.frombuffer(random.bytes(length * dtype.itemsize), dtype)
        return random.normal(0, 3, length).astype(dtype)

    def function(self, number):
        in_c, before, after = "asc_" in self.code, [], []
        load, store = ("asc_loadalign", "asc_storealign") if in_c else ("LoadAlign", "StoreAlign")
        for name in self.names:
            kind, _, count = self.type_of(name)
            pointee = "uint8_t" if name in MASKS else kind
            address = f"(__ubuf__ {pointee}*)(ub + {NAMES.index(name) * SLOT})"
            trait = ", RegTraitNumTwo" * (count == 2)
            if name in POINTERS:
                before.append(f"auto {name} = {address};")
                continue
            declared = f"vector_{kind}" if in_c else f"RegTensor<{kind}{trait}>"
            before.append(
                f"{'MaskReg' if name in MASKS else declared} {name}; {load}({name}, {address});"
            )
            if name in "ders":
                after.append(f"{store}({address}, {name}{', all' * (name in 'de')});")
        return f"""__simd_vf__ void case_{number}(__ubuf__ uint8_t* ub) {{
            using T = {self.type_of("a")[0]}; using R = {self.type_of("d")[0]};
            MaskReg all = CreateMask<uint8_t>(); {" ".join(before)}
            LocalMemBar<MemType::VEC_LOAD, MemType::VEC_STORE>();
            {self.code};
            {" ".join(after)} }}"""

    def expected(self, starts):
        """What each result should hold at the end."""
        _, dtype, count = self.type_of("a")
        values = starts | {"bits": starts["m"], "m": starts["m"][:: dtype.itemsize // count]}
        with np.errstate(all="ignore"):
            found = self.reference(
                *(values[n] for n in inspect.signature(self.reference).parameters)
            )
            if not isinstance(found, dict):
                found = {next(name for name in "dry" if name in self.names): found}
            return {
                n: np.broadcast_to(v, starts[n].shape).astype(starts[n].dtype)
                for n, v in found.items()
            }


KERNEL = """
#include "kernel_operator.h"
using namespace AscendC;
using namespace AscendC::Reg;
{functions}
__global__ __vector__ void every_case(__gm__ uint8_t* data)
{{
    LocalTensor<uint8_t> local(TPosition::VECCALC, 0, {size});
    auto ub = (__ubuf__ uint8_t*)local.GetPhyAddr();
    auto run = [&](int number, auto call) {{
        GlobalTensor<uint8_t> global;
        global.SetGlobalBuffer(data + number * {size});
        DataCopy(local, global, {size});
        PipeBarrier<PIPE_ALL>();
        int64_t control = GetCtrlSpr<48, 60>();
        call();
        SetCtrlSpr<48, 48>(control & 1), SetCtrlSpr<50, 50>(0), SetCtrlSpr<53, 53>(0);
        SetCtrlSpr<59, 59>(0), SetCtrlSpr<60, 60>(1), ResetMask();
        PipeBarrier<PIPE_ALL>();
        DataCopy(global, local, {size});
        PipeBarrier<PIPE_ALL>();
    }};
    {calls}
}}
"""


class Outcome:
    def __init__(self, cases, folder, declarations=""):
        random = np.random.default_rng(7)
        self.cases = cases
        self.starts = [{name: case.start(name, random) for name in NAMES} for case in cases]
        self.data = np.zeros((len(cases), len(NAMES), SLOT), np.uint8)
        for slots, starts in zip(self.data, self.starts, strict=True):
            for slot, (name, value) in zip(slots, starts.items(), strict=True):
                stored = (
                    np.packbits(value, bitorder="little") if name in MASKS else value.view("u1")
                )
                slot[: len(stored)] = stored
        functions = "\n".join(case.function(n) for n, case in enumerate(cases))
        calls = "\n".join(
            f"run({n}, [&] {{ {case.setup} VF_CALL<case_{n}>(ub); }});"
            for n, case in enumerate(cases)
        )
        text = KERNEL.format(
            functions=declarations + functions, calls=calls, size=self.data[0].size
        )
        (folder / "cases.asc").write_text(text)
        with ascdbg.emulate(arch="dav-3510") as device:
            ascdbg.load(folder / "cases.asc").every_case[1](self.data)
        self.faults = [each for each in device.findings if each.severity != "note"]

    def check(self, case):
        number = next(n for n, each in enumerate(self.cases) if each is case)
        for name, expected in case.expected(self.starts[number]).items():
            slot = self.data[number, NAMES.index(name)]
            found = np.unpackbits(slot, bitorder="little") if name in MASKS else slot
            found = found.view(expected.dtype)[: len(expected)]
            if expected.dtype.kind in "iub":
                np.testing.assert_array_equal(found, expected, name)
                continue
            tolerance = 2 * float(ml_dtypes.finfo(expected.dtype).eps) * case.close
            found, expected = found.astype(float), expected.astype(float)
            np.testing.assert_allclose(found, expected, rtol=tolerance, err_msg=name)
            assert (np.signbit(found) == np.signbit(expected))[expected == 0].all()


def spread(lanes):
    """A mask with these lanes, whose other bits are clear."""
    bits = np.zeros(256, bool)
    bits[:: 256 // len(lanes)] = lanes
    return bits


def padded(values, length):
    return np.concatenate([values, np.zeros(length - len(values), values.dtype)])


def woven(*arrays):
    return np.stack(arrays, axis=1).ravel()
