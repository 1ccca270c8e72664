"""Checksums catch accidents. These checks catch a file that was made to be wrong."""

from __future__ import annotations

import struct
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager

import msgspec

from emulator.history.chunks import RecordingError
from emulator.history.schema import Summary
from emulator.machine.dtypes import DTYPES
from emulator.machine.events import ListValue, RecordValue, TensorValue, Value
from emulator.machine.findings import SEVERITIES
from emulator.machine.launch import MAX_BLOCKS
from emulator.machine.memory import MAX_ALLOCATION
from emulator.machine.products import MAX_CUBE_CORES, Product
from emulator.machine.profiles import PROFILES, Space

MAX_NESTING = 32
MAX_LINE = 1 << 24
MAX_TOUCHED = 1 << 31
"""Bytes that one segment's instructions read, and that they write."""
MAX_LOCAL_MEMORY = max(size for one in PROFILES.values() for size in one.sizes.values())

_CONTRADICTIONS = (
    msgspec.MsgspecError,
    LookupError,
    ValueError,
    TypeError,
    ArithmeticError,
    AssertionError,
    AttributeError,
    RecursionError,
    NotImplementedError,
)


@contextmanager
def untrusted() -> Iterator[None]:
    """Turns whatever goes wrong while using a recording's contents into a `RecordingError`."""
    try:
        yield
    except MemoryError as error:
        raise RecordingError("the recording needs more memory than there is") from error
    except _CONTRADICTIONS as error:
        detail = f"{type(error).__name__}: {error}"[:200]
        raise RecordingError(
            f"the recording is damaged: it contradicts itself ({detail})"
        ) from error


def require(holds: object, otherwise: str) -> None:
    if not holds:
        raise RecordingError(f"the recording is damaged: it has {otherwise}")


def check_touched(rows: dict[int, bytes]) -> None:
    ranges = (row for data in rows.values() for row in struct.iter_unpack("<qqq", data))
    if sum(abs(end - start) for _, start, end in ranges) > MAX_TOUCHED:
        raise RecordingError(f"a part of the recording passes the limit of {MAX_TOUCHED:,} bytes")


def check_cores(cores: Iterable[int], product: Product) -> None:
    require(all(0 <= core < product.cores for core in cores), "a core that does not exist")


def check_values(values: Iterable[Value], memories: Collection[int], depth: int = 1) -> None:
    for value in values:
        if type(value) is TensorValue:
            require(value.memory in memories, "a tensor in a memory that does not exist")
            require(value.dtype in DTYPES, "a tensor of an unknown type")
            require(len(value.shape) <= MAX_NESTING, f"a tensor of over {MAX_NESTING} dimensions")
        elif type(value) is ListValue or type(value) is RecordValue:
            require(depth <= MAX_NESTING, f"a value nested over {MAX_NESTING} deep")
            inner = value.items if type(value) is ListValue else value.fields.values()  # type: ignore[union-attr]
            check_values(inner, memories, depth + 1)
            if type(value) is RecordValue:
                check_values(value.places.values(), memories, depth + 1)


def check_summary(summary: Summary, memories: Collection[int]) -> None:
    """`memories` include the summary's own."""
    product = summary.ran_on()
    require(product.profile is PROFILES[summary.arch], "a product of another architecture")
    require(0 < product.cube_cores <= MAX_CUBE_CORES, f"a product of {product.cores:,} cores")
    require(summary.ticks <= summary.events, "more ticks than events")
    require(summary.body or not (summary.events or summary.launch), "events outside a launch")
    require(all(0 <= at < summary.events for at in summary.reports.values()), "a stray finding")
    check_cores(summary.activity, product)
    for memory in summary.memories:
        most = MAX_ALLOCATION if memory.space is Space.GM else MAX_LOCAL_MEMORY
        require(0 <= memory.size <= most, f"a memory of {memory.size:,} bytes")
    lines = [site.line for site in summary.sites]
    for finding in summary.findings.values():
        require(finding.code in SEVERITIES, "an unknown finding; a newer ascdbg may know it")
        lines += [site.line for site in finding.sites]
    if launch := summary.launch:
        require(0 < launch.blocks <= MAX_BLOCKS, f"a launch of {launch.blocks} blocks")
        require(summary.events and (launch.cubes or launch.vectors), "a launch that never begins")
        check_values((*launch.arguments.values(), *launch.constants.values()), memories)
        for scope in launch.declarations.scopes if launch.declarations else ():
            check_values((each.value for each in scope.names.values()), memories)
        lines.append(launch.site.line)
    require(all(0 <= line <= MAX_LINE for line in lines), f"a line outside 0 to {MAX_LINE:,}")
    for write in summary.host_writes:
        require(write.memory in memories, "a write to a memory that does not exist")
