"""Comparing a launch's result with golden data, and finding who wrote what is wrong."""

from __future__ import annotations

import io
import re
from collections.abc import Callable
from pathlib import Path
from tokenize import TokenError
from typing import NamedTuple

import numpy as np
from msgspec import Struct

from ascdbg.debugger.errors import CommandError
from ascdbg.debugger.regions import Region
from ascdbg.debugger.values import number
from ascdbg.text import plural
from emulator.history.recording import LaunchSpan, untrusted
from emulator.history.timeline import Timeline
from emulator.history.writers import last_writers, writes_to
from emulator.machine.dtypes import DTYPES, UINT8, Array, DType
from emulator.machine.instruction import Instruction

DEFAULT_TOLERANCES = {"float64": 1e-9, "float32": 1e-5, "float16": 1e-3, "bfloat16": 8e-3}
"""Relative to each element, and also to the typical one. Other types must be equal."""
_CHUNK = 1 << 20
_SAMPLED = 1024
_LONGEST_HEADER = 1 << 14


class Tolerance(NamedTuple):
    """None takes the default of the tensor's type."""

    rtol: float | None = None
    atol: float | None = None


class Group(NamedTuple):
    """Wrong elements with one last writer, or with none."""

    writer: Instruction | None
    elements: Array


class Comparison(Struct):
    name: str
    path: Path
    actual: Array
    """Shaped as the tensor is."""
    golden: Array
    """Flat."""
    tolerance: str
    remarks: list[str]
    groups: list[Group]
    """In the order of their first elements."""

    @property
    def headline(self) -> str:
        total = plural(self.actual.size, "element")
        if not self.groups:
            return f"`{self.name}` matches {self.path.name}: {total}, {self.tolerance}"
        wrong = sum(len(group.elements) for group in self.groups)
        return f"`{self.name}` differs from {self.path.name} in {wrong:,} of {total}"

    def element(self, index: int) -> str:
        """An expression for it, which `why` takes."""
        indexes = np.unravel_index(index, self.actual.shape)
        return f"{self.name}[{', '.join(map(str, indexes))}]" if indexes else self.name

    def describe(self, group: Group) -> str:
        first, last, count = int(group.elements[0]), int(group.elements[-1]), len(group.elements)
        got, wanted = (number(one.reshape(-1)[first].item()) for one in (self.actual, self.golden))
        example = f"{self.element(first)} = {got}, expected {wanted}"
        return example + f"; {count - 1:,} more, up to {self.element(last)}" * (count > 1)


def read_golden(path: Path) -> Array:
    """A .npy file's array, or a .bin file's bytes. Nothing is ever unpickled."""
    suffix = path.suffix.lower()
    if suffix not in (".npy", ".bin"):
        raise CommandError(f"{path}: golden data is a .npy file, or raw elements in a .bin file")
    if not path.is_file():
        raise CommandError(
            f"{path}: {'is not a regular file' if path.exists() else 'no such file'}"
        )
    try:
        if suffix == ".npy":
            return _read_npy(path)
        return np.memmap(path, np.uint8, "r") if path.stat().st_size else np.zeros(0, np.uint8)
    except OSError as error:
        raise CommandError(f"{path}: {error.strerror or error}") from None
    except (ValueError, EOFError, OverflowError, SyntaxError, TokenError) as error:
        raise CommandError(f"{path}: cannot read this as an array of numbers: {error}") from None


def _read_npy(path: Path) -> Array:
    with path.open("rb") as file:
        start = file.read(_LONGEST_HEADER)
    # NumPy saves float8_e5m2 under a name that it cannot read again.
    renamed = re.sub(rb"(?s)\A(.{10}\{'descr': ')[<|]f1'", rb"\1|u1'", start)
    if renamed == start:
        return np.asarray(np.lib.format.open_memmap(path, "r"))
    np.lib.format.read_magic(header := io.BytesIO(renamed))
    shape, is_fortran, _ = np.lib.format.read_array_header_1_0(header)
    dtype, order = DTYPES["float8_e5m2"].numpy, ("C", "F")[is_fortran]
    return np.asarray(np.memmap(path, dtype, "r", header.tell(), shape, order))  # type: ignore[call-overload]


def _with_defaults(given: Tolerance, dtype: DType, golden: Array) -> tuple[float, float]:
    rtol, atol = DEFAULT_TOLERANCES.get(dtype.name, 0.0), 0.0
    if rtol and given.atol is None:
        size = _typical_size(golden)
        # Subnormal numbers are further apart than `rtol`; but zero must never match them all.
        finest = float(np.ones(1, f"u{dtype.size}").view(dtype.numpy)[0])
        atol = max(rtol * size, min(finest, size / 2))
    return rtol if given.rtol is None else given.rtol, atol if given.atol is None else given.atol


def _typical_size(golden: Array) -> float:
    """The median of the distinct magnitudes, so that neither an outlier nor a mask value that
    fills half the tensor loosens the test for the rest. Zero if there is none."""

    def sample(values: Array) -> Array:
        return values[:: len(values) // _SAMPLED | 1]

    samples = [np.zeros(0)]
    for start in range(0, len(golden), _CHUNK):
        with np.errstate(all="ignore"):
            sizes = np.abs(golden[start : start + _CHUNK].astype(float))
        samples.append(sample(sizes[np.isfinite(sizes) & (sizes > 0)]))
    distinct = np.unique(sample(np.concatenate(samples)))
    return float(distinct[(len(distinct) - 1) // 2]) if len(distinct) else 0.0


def compare(
    timeline: Timeline,
    launch: LaunchSpan,
    name: str,
    region: Region,
    path: Path,
    tolerance: Tolerance,
    poll: Callable[[], None] = lambda: None,
) -> Comparison:
    """Judges the region as it is when the launch ends."""
    if f"{name}[0]" in launch.launch.arguments:
        raise CommandError(f"`{name}` is a list of tensors: name one, such as `{name}[0]`")
    golden, is_raw = read_golden(path), path.suffix.lower() == ".bin"
    remarks = [] if launch.completed else ["the launch did not finish: this is how it was left"]
    with untrusted():
        typed = _typed(timeline, launch, region, None if is_raw else golden)
    if typed is not region:
        name, region = f"{name}.view({typed.dtype})", typed
    golden = (
        _as_elements(name, region, path, golden) if is_raw else _checked(name, region, path, golden)
    )
    if golden.dtype.name != region.dtype.name:
        remarks.append(
            f"{path.name} holds {golden.dtype.name} and `{name}` {region.dtype}: compared by value"
        )
    actual, golden = region.read(timeline, launch.end), golden.reshape(-1)
    rtol, atol = _with_defaults(tolerance, region.dtype, golden)
    wrong = _differing(actual.reshape(-1), golden, rtol, atol)
    groups = []
    if len(wrong):
        addresses, size = region.addresses(wrong), region.dtype.size
        with untrusted():
            found = last_writers(timeline, launch.end, region.memory, addresses, size, poll)
            groups = [Group(writer, wrong[indexes]) for writer, indexes in found]
    groups.sort(key=lambda group: int(group.elements[0]))
    within = f"within rtol={rtol:g} atol={atol:.3g}" if rtol or atol else "exactly"
    return Comparison(name, path, actual, golden, within, remarks, groups)


def _typed(timeline: Timeline, launch: LaunchSpan, region: Region, golden: Array | None) -> Region:
    """A GM_ADDR is only bytes: it takes the file's type, or else the type it was written with."""
    view = region.view
    if region.dtype is not UINT8 or view.ndim != 1 or not view.flags.c_contiguous:
        return region
    if golden is not None and golden.size == view.size and golden.dtype.kind != "f":
        return region
    dtype = None if golden is None or golden.nbytes != view.size else DTYPES.get(golden.dtype.name)
    if dtype is None:
        writes = writes_to(timeline, launch.end, region.memory, region.span)
        dtype = next((access.layout.dtype for _, access in writes), UINT8)
    if dtype is UINT8 or view.size % dtype.size:
        return region
    return Region.over(region.memory, region.address, dtype, view.size // dtype.size)


def _as_elements(name: str, region: Region, path: Path, raw: Array) -> Array:
    if raw.size != region.view.nbytes:
        raise CommandError(
            f"the sizes differ: {path.name} has {raw.size:,} bytes, and `{name}` "
            f"{region.view.nbytes:,} ({region.view.size:,} × {region.dtype})"
        )
    return np.asarray(raw).view(region.dtype.numpy)


def _checked(name: str, region: Region, path: Path, golden: Array) -> Array:
    shape, own = region.view.shape, region.dtype
    # A pointer has no shape, so any shape of its size will do.
    both_shaped = len(shape) > 1 and golden.ndim > 1
    if golden.size != region.view.size or (both_shaped and golden.shape != shape):
        hint = f"; `{name}[:{golden.size}]` is its start" * (
            len(shape) == 1 and golden.size < shape[0]
        )
        raise CommandError(
            f"the shapes differ: {path.name} has {golden.shape}, and `{name}` {shape}{hint}"
        )
    # NumPy saves bfloat16 and float8 as nameless bytes.
    is_nameless = golden.dtype.kind == "V" and golden.dtype.names is None
    if is_nameless and golden.itemsize == own.size:
        return np.ascontiguousarray(golden).view(own.numpy)
    if golden.dtype.kind not in ("f" if own.is_float() else "iub"):
        raise CommandError(
            f"the dtypes differ: {path.name} holds {golden.dtype}, and `{name}` {own}; "
            f"convert the file, or reinterpret the tensor as in `{name}.view(uint{8 * own.size})`"
        )
    return golden


def _differing(actual: Array, golden: Array, rtol: float, atol: float) -> Array:
    """NaN equals NaN, and an infinity equals only itself."""
    found = [np.zeros(0, np.int64)]
    for start in range(0, len(actual), _CHUNK):
        got, wanted = actual[start : start + _CHUNK], golden[start : start + _CHUNK]
        if got.dtype.kind in "iu" and not (rtol or atol):
            same = got == wanted
        else:
            with np.errstate(all="ignore"):
                same = np.isclose(got.astype(float), wanted.astype(float), rtol, atol, True)
        found.append(np.flatnonzero(~same) + start)
    return np.concatenate(found)
