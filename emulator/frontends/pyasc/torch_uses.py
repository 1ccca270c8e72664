"""Which tensors a torch operation reads and writes, for the checks on outputs and streams."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import torch

from emulator.frontends.pyasc import current, empty_arrays, streams
from emulator.frontends.pyasc.sources import site_of
from emulator.frontends.pyasc.unfinished_outputs import OUTPUTS, Output
from emulator.machine.dtypes import UNSIGNED, Array
from emulator.machine.findings import at_site
from emulator.machine.layout import MAX_ELEMENTS, Strided
from emulator.machine.machine import Machine
from emulator.machine.sites import Site
from emulator.machine.streams import Job, Touch, spans

_EMPTY = {"empty", "empty_like", "empty_strided", "new_empty", "new_empty_strided"}
_OVERWRITING = set("zero_ fill_ copy_ __setitem__ uniform_ normal_ random_ bernoulli_".split())
_NOT_WRITING = set(
    """requires_grad_ share_memory_ detach_ squeeze_ unsqueeze_ t_ transpose_ resize_ resize_as_
    set_ as_strided_""".split()
)
_UPDATING = {f"__i{each}__" for each in "add sub mul truediv floordiv mod pow and or xor".split()}
_TO_PYTHON = set(
    """item tolist numpy equal allclose is_nonzero __array__ __repr__ __format__ __bool__ __float__
    __int__ __index__ __contains__""".split()
)
_CHOOSING = set("__getitem__ index_select gather masked_select take where masked_fill".split())
"""These may leave out just the elements that were never written."""
_OURS = ("emulator", "torch", "numpy")


def storage_bytes(tensor: Any) -> Array:
    data: Array = torch.empty(0, dtype=torch.uint8).set_(tensor.untyped_storage()).numpy()
    return data


def _has_bytes(tensor: Any) -> bool:
    return bool(torch._C._has_storage(tensor) and tensor.is_cpu and tensor.numel())


def note_call(
    name: str,
    args: Any,
    kwargs: dict[str, Any],
    inputs: list[Any],
    results: list[Any],
    is_npu: Callable[[Any], bool],
) -> None:
    """After an operation. `inputs` and `results` are the tensors among its arguments and result."""
    inputs = [each for each in inputs if _has_bytes(each)]
    if name in _EMPTY:
        if "out" not in kwargs and _has_bytes(results[0]) and results[0].dtype is not torch.bool:
            empty_arrays.fill(storage_bytes(results[0]))
        return
    machine = current.machine()
    has_outputs = any(vars(each.untyped_storage()).get(OUTPUTS) for each in inputs)
    if not has_outputs and not machine.streams.are_several:
        return
    reads, writes = _uses(name, args, kwargs, inputs, [r for r in results if _has_bytes(r)])
    if has_outputs and name not in _CHOOSING:
        for tensor in reads:
            _judge_outputs(machine, tensor)
    if machine.streams.are_several and (reads or writes):
        _queue(machine, name, reads, writes, bool(kwargs.get("non_blocking")), is_npu)


def _uses(
    name: str, args: Any, kwargs: dict[str, Any], inputs: list[Any], results: list[Any]
) -> tuple[list[Any], list[Any]]:
    """The tensors whose values it reads, and those that it writes."""
    if name in _NOT_WRITING:
        return [], []
    is_in_place = name in _UPDATING or name == "__setitem__" or name[-1:] == "_" != name[:1]
    target: Any = kwargs.get("out", args[0] if is_in_place and args else None)
    if any(target is each for each in inputs):
        is_unread = "out" in kwargs or name in _OVERWRITING
        reads = [each for each in inputs if not (is_unread and each is target)]
        written = target[args[1]] if name == "__setitem__" else target
        return reads, [written] if written.untyped_storage() is target.untyped_storage() else []
    storages = [each.untyped_storage() for each in inputs]
    made = [each for each in results if all(each.untyped_storage() is not s for s in storages)]
    needs_values = bool(made) and not name.endswith("_like") and not name.startswith("new_")
    return inputs if needs_values or name in _TO_PYTHON else [], made


def _users_site() -> Site:
    frame = sys._getframe(1)
    while frame.f_back and str(frame.f_globals.get("__name__")).partition(".")[0] in _OURS:
        frame = frame.f_back
    return site_of(frame, "")


def _hull(tensor: Any) -> tuple[int, int]:
    """The first and the end byte in its storage."""
    size, first = tensor.element_size(), tensor.storage_offset()
    reach = sum((n - 1) * step for n, step in zip(tensor.shape, tensor.stride(), strict=True))
    return first * size, (first + reach + 1) * size


def _judge_outputs(machine: Machine, tensor: Any) -> None:
    outputs: dict[Any, Output] = vars(tensor.untyped_storage()).get(OUTPUTS, {})
    if not outputs:
        return
    data, (low, high), size = storage_bytes(tensor), _hull(tensor), tensor.element_size()
    taken = np.zeros(high - low, bool)
    steps = [step * size for step in tensor.stride()]
    np.ndarray((*tensor.shape, size), bool, taken, 0, (*steps, 1))[...] = True
    for place, output in list(outputs.items()):
        base, unit = output.address - data.ctypes.data, output.element_size
        start, end = max(low, base), min(high, base + len(output.undefined))
        start, end = start + (base - start) % unit, end - (end - base) % unit
        if start < end:
            flags = output.still_undefined(data[start:end], start - base)
            flags &= taken[start - low : end - low]
            read = at_site(_users_site(), "read here", machine.tick)
            if output.report(machine.findings, flags, start - base, read):
                del outputs[place]


def _queue(
    machine: Machine,
    name: str,
    reads: list[Any],
    writes: list[Any],
    is_asynchronous: bool,
    is_npu: Callable[[Any], bool],
) -> None:
    places = [is_npu(each) for each in (*reads, *writes) if each.dim() or is_npu(each)]
    handle, site = streams.current_handle(), _users_site()
    if any(places):
        job = machine.streams.enqueue(handle, f"torch's `{name.strip('_')}`", site)
    else:
        job = Job("the host", site)
    for tensors, is_write in (reads, False), (writes, True):
        for tensor in tensors:
            # A copy to the NPU has taken its source by the time it returns.
            doer = job if is_write or is_npu(tensor) else Job("the host", site)
            for touch in _touches(tensor, is_write):
                machine.streams.touch(doer, touch)
    is_copy = any(places) and not all(places)
    if job.number and (name in _TO_PYTHON or (is_copy and not is_asynchronous)):
        machine.streams.synchronise_stream(handle)


def _touches(tensor: Any, writes: bool) -> Iterator[Touch]:
    storage, (low, high), size = tensor.untyped_storage(), _hull(tensor), tensor.element_size()
    home, name = streams.home_of(storage), vars(storage).get(streams.NAME, "tensor")
    if tensor.is_contiguous() or tensor.numel() > MAX_ELEMENTS or size not in UNSIGNED:
        return spans(home, name, low, high - low, writes)
    steps = tuple(step * size for step in tensor.stride())
    return iter(
        [Touch(home, name, low, Strided(UNSIGNED[size], tuple(tensor.shape), steps), writes)]
    )
