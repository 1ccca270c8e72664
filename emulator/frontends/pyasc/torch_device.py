"""The `npu` device for torch. Its tensors are CPU tensors whose storage carries a mark.

Importing this imports torch: `torch_imports` does so only after the program has.
"""

from __future__ import annotations

import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, nullcontext
from types import SimpleNamespace
from typing import Any

import torch

from emulator.frontends.pyasc import config, current, streams, torch_uses
from emulator.frontends.pyasc.namespaces import named, namespace

_MARK = "ascdbg_npu"
_SEQUENCES = (list, tuple)


class Device(str):
    """Stands in for `torch.device("npu")`. As a string it passes torch's argument parser."""

    type = "npu"
    __class__ = torch.device

    @property
    def index(self) -> int | None:  # type: ignore[override]
        return int(self[4:]) if ":" in self else None

    def __enter__(self) -> None:
        _defaults.append(True)

    def __exit__(self, *error: object) -> None:
        _defaults.pop()


_defaults = [False]
"""The last says whether new tensors go to the NPU unless told otherwise."""


def _names_npu(device: Any) -> bool:
    return isinstance(device, str) and device.partition(":")[0] == "npu"


def is_npu(tensor: Any) -> bool:
    with torch._C.DisableTorchFunction():
        return torch._C._has_storage(tensor) and hasattr(tensor.untyped_storage(), _MARK)


def _tensors(value: Any) -> list[Any]:
    if isinstance(value, _SEQUENCES) and value and isinstance(value[0], (torch.Tensor, list)):
        return [tensor for item in value for tensor in _tensors(item)]
    return [value] if isinstance(value, torch.Tensor) else []


def _storage(tensor: Any) -> Any:
    return tensor.untyped_storage() if torch._C._has_storage(tensor) else SimpleNamespace()


def _placed(result: Any, on_npu: bool, inputs: list[Any]) -> Any:
    """A result on the wanted device. Changing device copies, so an input never moves."""
    if isinstance(result, torch.Tensor) and is_npu(result) != on_npu:
        is_numpys = not result.is_sparse and not _storage(result).resizable()
        if is_numpys or any(_storage(result) is _storage(given) for given in inputs):
            result = result.clone()
        if on_npu:
            setattr(_storage(result), _MARK, True)
    return result


class _Mode(torch.overrides.TorchFunctionMode):  # type: ignore[misc]
    def __torch_function__(
        self, function: Any, types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        kwargs = dict(kwargs or {})
        if function is torch.device and _names_npu(name := next(iter(args), kwargs.get("type"))):
            index = args[1] if len(args) > 1 else kwargs.get("index")
            return Device(name if index is None else f"npu:{index}")
        attribute = getattr(getattr(function, "__self__", None), "__name__", "")
        if attribute in ("device", "is_cpu") and is_npu(args[0]):
            return Device("npu:0") if attribute == "device" else False
        inputs = [tensor for value in (*args, *kwargs.values()) for tensor in _tensors(value)]
        device = _target(function, args, kwargs)
        if device is not None:
            args = ["cpu" if _names_npu(value) else value for value in args]
            kwargs |= {"device": "cpu"} if _names_npu(kwargs.get("device")) else {}
        result = function(*args, **kwargs)
        if device is not None:
            result = _placed(result, _names_npu(device), inputs)
        elif any(map(is_npu, inputs)) if inputs else _defaults[-1]:
            for storage in map(_storage, _tensors(result)):
                if all(storage is not _storage(given) for given in inputs):
                    setattr(storage, _MARK, True)
        if not attribute and current.machines:
            name = getattr(function, "__name__", "")
            torch_uses.note_call(name, args, kwargs, inputs, _tensors(result), is_npu)
        return result


def _target(function: Any, args: Any, kwargs: dict[str, Any]) -> Any:
    """The device that a call names, if any."""
    name = getattr(function, "__name__", "")
    if name == "cpu":
        return "cpu"
    if name in ("to", "_parse_to"):
        for value in args[name == "to" :]:
            if isinstance(value, torch.Tensor):
                return "npu" if is_npu(value) else "cpu"
            if isinstance(value, str | torch.device):
                return value
    return kwargs.get("device")


def _nothing(*args: Any, **kwargs: Any) -> None:
    """There is one device, so there is nothing to choose."""


def _properties(device: Any = None) -> SimpleNamespace:
    product = current.machine().product
    cores = {"cube_core_num": product.cube_cores, "vector_core_num": product.vector_cores}
    return SimpleNamespace(name=config.current_platform(), **cores)


NPU = namespace(
    "torch.npu",
    {
        **dict.fromkeys("set_device empty_cache init".split(), _nothing),
        **dict.fromkeys(("manual_seed", "manual_seed_all"), torch.default_generator.manual_seed),
        **dict.fromkeys(("is_available", "is_initialized"), lambda: True),
        **named(streams, "Stream Event current_stream default_stream set_stream"),
        "synchronize": streams.synchronize_device,
        "stream": lambda stream: stream or nullcontext(),
        "device": nullcontext,
        "set_compile_mode": _nothing,
        "device_count": config.device_count,
        "current_device": config.current_device,
        "get_device_name": lambda device=None: config.current_platform(),
        "get_device_properties": _properties,
    },
)


def _default_setter(original: Callable[[Any], None]) -> Callable[[Any], None]:
    def set_default_device(device: Any) -> None:
        _defaults[-1] = _names_npu(device)
        original(None if _defaults[-1] else device)

    return set_default_device


def _enter_in_thread(*event: Any) -> None:
    """A mode holds for one thread, and a profiler is the only hook into the start of each."""
    sys.setprofile(None)
    _Mode().__enter__()


@contextmanager
def installed() -> Iterator[None]:
    additions = (
        (torch, "npu", NPU),
        (torch, "set_default_device", _default_setter(torch.set_default_device)),
        (torch.Tensor, "npu", lambda self, *args, **kwargs: self.to("npu")),
        (torch.Tensor, "is_npu", property(is_npu)),
        (torch.Tensor, "record_stream", _nothing),
        (torch.nn.Module, "npu", lambda self, device=None: self.to("npu")),
    )
    with ExitStack() as undo:
        for owner, name, value in additions:
            if name in vars(owner):
                undo.callback(setattr, owner, name, vars(owner)[name])
            else:
                undo.callback(delattr, owner, name)
            setattr(owner, name, value)
        undo.callback(threading.setprofile, threading.getprofile())
        threading.setprofile(_enter_in_thread)
        mode, thread = _Mode().__enter__(), threading.current_thread()
        try:
            yield
        finally:
            _defaults[:] = [False]
            streams.reset_stream()
            if thread is threading.current_thread():
                mode.__exit__(None, None, None)
