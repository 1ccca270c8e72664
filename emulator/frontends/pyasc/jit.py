"""`@asc.jit`: launching a function as a kernel, and calling it from one."""

from __future__ import annotations

import copy
import inspect
import operator
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property, partial, update_wrapper
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any, Generic, TypeVar

from emulator.frontends.pyasc import current, streams
from emulator.frontends.pyasc.arguments import Transfers
from emulator.frontends.pyasc.current import KERNEL
from emulator.frontends.pyasc.failures import is_our_fault
from emulator.frontends.pyasc.kernel_types import cores_per_block
from emulator.frontends.pyasc.rewrite import rewritten
from emulator.frontends.pyasc.scalars import Scalar, at_run_time, number
from emulator.frontends.pyasc.sources import site_of, source_file
from emulator.frontends.pyasc.structs import Struct
from emulator.frontends.pyasc.tensors import GlobalAddress, unbound_tensors_explained
from emulator.frontends.pyasc.tracing import Tracer, describe
from emulator.library.advanced.cube_service import EarlyReturn
from emulator.library.auto_sync import AutoSync
from emulator.library.kernel import Kernel, run_launch
from emulator.machine.dtypes import dtype_named
from emulator.machine.events import Value
from emulator.machine.launch import Launch
from emulator.machine.reserves import freed_by
from emulator.machine.sites import Site

T = TypeVar("T")

OPTIONS = frozenset(
    """kernel_type insert_sync matmul_cube_only auto_sync always_compile debug strip_loc verify_sync
    print_ir_before_all run_passes opt_level auto_sync_log bisheng_options capture_exceptions
    ir_multithreading vf_vec_len custom_builtins""".split()
)

_OURS = "emulator."


class ConstExpr(Generic[T]):
    """Marks a parameter whose value stays an exact Python value."""

    def __init__(self, value: T) -> None:
        self.value: T = ConstExpr.unwrap(value)

    @staticmethod
    def unwrap(value: Any) -> Any:
        return value.value if isinstance(value, ConstExpr) else value


class Options:
    """The options that the running kernel was launched with."""

    def __init__(self, kernel: Kernel) -> None:
        self.values: dict[str, Any] = {}


class JitFunction:
    def __init__(self, function: FunctionType, options: dict[str, Any]) -> None:
        self._signature = inspect.signature(function)
        for name in options.keys() - OPTIONS:
            raise TypeError(f"`{name}` is not an option of asc.jit")
        for name in OPTIONS & self._signature.parameters.keys():
            raise TypeError(f"the parameter `{name}` is named like a launch option: rename it")
        self.fn, self._options = function, options
        self._compiled: dict[bool, Callable[..., Any]] = {}
        parameters = self._signature.parameters.values()
        self._constant = {p.name for p in parameters if "ConstExpr" in str(p.annotation)}
        self._converters = [self._converter(p.name) for p in parameters]
        update_wrapper(self, function)

    def _converter(self, name: str) -> Callable[[Any], Any]:
        return ConstExpr.unwrap if name in self._constant else at_run_time

    def __get__(self, instance: object, owner: type) -> Any:
        return self if instance is None else MethodType(self, instance)

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        kernel = KERNEL.get()
        if kernel is None:
            return self.fn(*args, **kwargs)
        traced = kernel.machine.log is not None
        converters = self._converters
        values = [convert(value) for convert, value in zip(converters, args, strict=False)]
        named = {name: self._converter(name)(value) for name, value in kwargs.items()}
        result = self._function(traced)(*values, *args[len(converters) :], **named)
        if traced:
            kernel.part(Tracer).leave()
        return at_run_time(result)

    def _function(self, traced: bool) -> Callable[..., Any]:
        if traced not in self._compiled:
            self._compiled[traced] = rewritten(self.fn, traced=traced)
        return self._compiled[traced]

    def __getitem__(self, configuration: Any) -> Callable[..., None]:
        cores, *rest = configuration if isinstance(configuration, tuple) else (configuration,)
        return partial(self._launch, operator.index(cores), next(iter(rest), None))

    def _launch(self, blocks: int, stream: Any, /, *args: Any, **kwargs: Any) -> None:
        if KERNEL.get():
            raise RuntimeError("a kernel cannot launch a kernel: call it without brackets")
        options = self._options | {name: kwargs.pop(name) for name in OPTIONS & kwargs.keys()}
        try:
            bound = self._signature.bind(*args, **kwargs)
        except TypeError as error:
            raise TypeError(f"launching {self.fn.__name__}: {error}") from None
        bound.apply_defaults()
        site = site_of(sys._getframe(1), "launch")
        with current.launching(site) as machine:
            transfers = Transfers(machine, site)
            try:
                given = bound.arguments
                variable = {n: _unboxed(v) for n, v in given.items() if n not in self._constant}
                for name, value in (given | variable | transfers.upload(variable)).items():
                    given[name] = self._argument(name, value)
                launch = self._describe(blocks, options, bound.arguments)
                with streams.queued(machine, stream, launch.name, site, transfers.storages):
                    run_launch(machine, launch, partial(self._run, bound, options))
                transfers.download()
            except Exception as error:
                if is_our_fault(error):
                    machine.own_fault = machine.own_fault or error
                raise
            finally:
                transfers.release()

    def _argument(self, name: str, value: Any) -> Any:
        if name in self._constant:
            value = ConstExpr.unwrap(value)
            wanted = getattr(self._signature.parameters[name].annotation, "__args__", ())
            if wanted and isinstance(wanted[0], type) and not isinstance(value, wanted[0]):
                kinds = f"{wanted[0].__name__}, not {type(value).__name__}"
                raise TypeError(f"the ConstExpr argument `{name}` must be {kinds}")
            return value
        if type(value) is int and not -(1 << 31) <= value < 1 << 31:
            raise OverflowError(
                f"the argument `{name}` is {value}, but an int is passed as int32: use np.int64"
            )
        value = at_run_time(value)
        if not isinstance(value, Scalar | GlobalAddress | Struct | int):
            raise TypeError(
                f"the argument `{name}` is a {type(value).__name__}: pass an array, a number "
                "or a Struct, or annotate the parameter with asc.ConstExpr"
            )
        return value

    def _describe(self, blocks: int, options: dict[str, Any], arguments: dict[str, Any]) -> Launch:
        constants: dict[str, Value] = {}
        if current.machine().log is not None:
            for name in self._names & self.fn.__globals__.keys():
                if isinstance(self.fn.__globals__[name], int | float | tuple):
                    constants[name] = describe(self.fn.__globals__[name])
        return Launch(
            self.fn.__name__,
            self._site,
            blocks,
            *cores_per_block(options, self._names),
            auto_sync=bool(options.get("auto_sync", True)),
            arguments={name: describe(value) for name, value in arguments.items()},
            constants=dict(sorted(constants.items())),
            freed_ub=freed_by(options.get("bisheng_options") or ()),
        )

    def _run(self, bound: inspect.BoundArguments, options: dict[str, Any], kernel: Kernel) -> None:
        KERNEL.set(kernel)
        kernel.part(Options).values, inserts = options, options.get("insert_sync")
        if (
            "LocalTensorAuto" in self._names if inserts is None else inserts
        ) and not kernel.is_cube:
            kernel.auto_sync = AutoSync(kernel)
            kernel.auto_sync.cover_all_pipes()
            kernel.remember("ignores_user_sync")
        private = [copy.deepcopy(v) if isinstance(v, Struct) else v for v in bound.args]
        named = {
            k: copy.deepcopy(v) if isinstance(v, Struct) else v for k, v in bound.kwargs.items()
        }
        with suppress(EarlyReturn), unbound_tensors_explained():
            self._function(kernel.machine.log is not None)(*private, **named)

    @cached_property
    def _site(self) -> Site:
        code = self.fn.__code__
        definition = source_file(code.co_filename).function(code)
        line = definition.lineno if definition else code.co_firstlineno
        return Site(code.co_filename, line, code.co_name, "launch")

    @cached_property
    def _names(self) -> frozenset[str]:
        """Every name that the kernel, or a function it may call, mentions, except those of the
        program's own functions: its `load_data` is not ours."""
        mentions: dict[FunctionType, set[str]] = {}
        seen, waiting = {self.fn}, [self.fn]
        while waiting:
            function = waiting.pop()
            own = _names_in(function.__code__)
            names = mentions[function] = set(own)
            scope = inspect.getclosurevars(function).nonlocals
            values = [*scope.values(), *(function.__globals__.get(name) for name in own)]
            for value in _with_members(values, own):
                if isinstance(value, FunctionType | type) and str(value.__module__).startswith(
                    _OURS
                ):
                    names.add(value.__name__)  # It may have been imported under another name.
                elif isinstance(value, JitFunction) and value.fn not in seen:
                    seen.add(value.fn)
                    waiting.append(value.fn)
        defined = {function.__name__ for function in seen}
        # No function calls itself, so inside one its name is another's.
        others = (names - (defined - {each.__name__}) for each, names in mentions.items())
        return frozenset().union(*others)


def _unboxed(value: Any) -> Any:
    """A torch tensor without dimensions is passed as a number."""
    if type(value).__module__ == "torch" and getattr(value, "ndim", None) == 0:
        return number(value.item(), dtype_named(str(value.dtype).removeprefix("torch.")))
    return value


def _with_members(values: list[Any], names: set[str]) -> list[Any]:
    """The values, and whatever the names reach in the modules and classes among them."""
    holders: set[int] = set()
    for value in values:
        if isinstance(value, ModuleType | type) and id(value) not in holders:
            holders.add(id(value))
            values += [vars(value)[name] for name in names & vars(value).keys()]
    return values


def _names_in(code: CodeType) -> set[str]:
    inner = (_names_in(constant) for constant in code.co_consts if isinstance(constant, CodeType))
    return {*code.co_names, *code.co_freevars}.union(*inner)


def jit(function: FunctionType | None = None, **options: Any) -> Any:
    if function is None:
        return partial(JitFunction, options=options)
    return JitFunction(function, options)
