"""What `ascdbg.load` returns: a file's kernels, each compiled when it is first launched."""

from __future__ import annotations

import operator
import os
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from emulator.frontends.cpp.compiler.toolchain import Unsupported
from emulator.frontends.cpp.runner import report_unsupported
from emulator.frontends.loaded.arguments import Placement
from emulator.frontends.loaded.builds import Builds, LoadedFile
from emulator.frontends.loaded.entries import Entry
from emulator.frontends.loaded.packing import guess, kind_of, listed
from emulator.frontends.loaded.project import Request
from emulator.frontends.loaded.serving import Call
from emulator.frontends.pyasc import current
from emulator.frontends.pyasc.failures import is_our_fault
from emulator.frontends.pyasc.sources import site_of
from emulator.machine.instruction import Instruction
from emulator.machine.launch import MAX_BLOCKS, LaunchEnded
from emulator.machine.machine import Machine
from emulator.machine.sites import Site

AnyPath = str | os.PathLike[str]
Paths = AnyPath | Iterable[AnyPath]
Defines = Mapping[str, Any] | Iterable[str]

SYSTEM_WORKSPACE = 16 << 20

_NAME = re.compile(r"\s*(?:::)?(?P<name>\w+(?:::\w+)*)\s*(?P<arguments><[^;{}#\n]*>)?\s*")


def load(path: AnyPath, defines: Defines, includes: Paths, sources: Paths) -> Kernels:
    machine = _device()
    folders, files = _paths(includes), _paths([path, *_paths(sources)])
    for folder in folders:
        if not folder.is_dir():
            raise NotADirectoryError(f"`includes` takes folders, and there is none at {folder}")
    for file in files:
        file.open("rb").close()
    loaded = LoadedFile(Request(files[0], _macros(defines), folders, files[1:]))
    if not machine.launches:  # The script may ask for the number of cores before it launches.
        loaded.select_architecture(machine)
    loaded.builds(machine)
    return Kernels(loaded)


def _device() -> Machine:
    if not current.machines:
        raise RuntimeError(
            "there is no device for C++ kernels: run the script with `ascdbg` or `pytest "
            "--ascdbg`, or load and launch them inside `with ascdbg.emulate():`"
        )
    return current.machine()


def _paths(given: Paths) -> list[Path]:
    paths = [given] if isinstance(given, str | os.PathLike) else given
    return [Path(path).absolute() for path in paths]


def _macros(defines: Defines) -> dict[str, str]:
    if not isinstance(defines, Mapping):
        parts = (
            each.partition("=") for each in ([defines] if isinstance(defines, str) else defines)
        )
        defines = {name: value if equals else None for name, equals, value in parts}
    macros = {}
    for name, value in defines.items():
        if not re.fullmatch(r"[A-Za-z_]\w*(?:\([\w, .]*\))?", str(name)):
            raise ValueError(f"`defines` has {name!r}, which is no name of a macro")
        if not isinstance(value, str | int | float | None) or "\n" in str(value):
            raise TypeError(f"the macro `{name}` takes a number or a line of C++, not {value!r}")
        macros[name] = str(1 if value is None else int(value) if isinstance(value, bool) else value)
    return macros


class Kernels:
    """`kernels.NAME` and `kernels["NAME<ARGUMENTS>"]` give a `Kernel`."""

    def __init__(self, file: LoadedFile) -> None:
        self.__file = file

    def __reduce__(self) -> tuple[Any, ...]:
        return Kernels, (self.__file,)

    def __repr__(self) -> str:
        return f"<the kernels of {self.__file.request.path}>"

    def __dir__(self) -> list[str]:
        return sorted({name.rpartition("::")[2] for name in self.__entries() or ()})

    def __getattr__(self, name: str) -> Kernel:
        if name.startswith("__"):
            raise AttributeError(name)
        return self.__kernel(name, AttributeError)

    def __getitem__(self, name: str) -> Kernel:
        if not isinstance(name, str):
            raise TypeError(f"name a kernel first, as in `kernels.NAME[{name}](...)`")
        return self.__kernel(name, LookupError)

    def __entries(self) -> dict[str, Entry] | None:
        return self.__file.builds(_device()).entries

    def __kernel(self, text: str, error: type[Exception]) -> Kernel:
        spelled, entries = _NAME.fullmatch(text), self.__entries()
        if not spelled:
            raise error(f"{text!r} is no name of a kernel")
        name, arguments, file = (
            spelled["name"],
            spelled["arguments"] or "",
            self.__file.request.path.name,
        )
        if entries is not None:
            found = [name] if name in entries else [n for n in entries if n.endswith(f"::{name}")]
            if len(found) > 1:
                raise error(f"`{name}` may be any of {listed(found)}: give its namespace")
            if not found:
                has = f"it has {listed(list(entries))}" if entries else "it has none"
                where = f"on {_device().profile.name}, {has}"
                raise error(f"{file} has no kernel `{name}`{guess(name, list(entries))}; {where}")
            name, template = found[0], entries[found[0]].template
            if arguments and not template:
                raise error(f"`{name}` is no template")
            arguments = arguments or ("<>" if template else "")
        return Kernel(name, arguments, self.__file)


class Kernel:
    """`kernel[BLOCKS](...)` launches it."""

    def __init__(self, name: str, arguments: str, file: LoadedFile) -> None:
        self._name, self._arguments, self._file = name, arguments, file

    def __repr__(self) -> str:
        return f"<kernel {self._name}{self._arguments}>"

    def __call__(self, *args: Any, **kwargs: Any) -> None:
        raise TypeError(f"give the number of blocks, as in `{self._name}[8](...)`")

    def __getitem__(self, configuration: Any) -> Callable[..., None]:
        """As `<<<blocks, dynamic bytes of UB, stream>>>`. Streams order nothing here."""
        blocks, *more = configuration if isinstance(configuration, tuple) else (configuration,)
        if not hasattr(blocks, "__index__"):
            raise TypeError(f"the number of blocks is an integer, not {kind_of(blocks)}")
        if not 0 < operator.index(blocks) <= MAX_BLOCKS:
            raise ValueError(f"a launch takes 1 to {MAX_BLOCKS} blocks, not {blocks}")
        dynamic_bytes = operator.index(more[0]) if more and hasattr(more[0], "__index__") else 0
        if dynamic_bytes < 0:
            raise ValueError(f"a launch cannot have {dynamic_bytes} bytes of UB")
        return partial(self._launch, operator.index(blocks), dynamic_bytes)

    def _launch(self, blocks: int, dynamic_bytes: int, /, *args: Any, **kwargs: Any) -> None:
        if current.KERNEL.get():
            raise RuntimeError("a kernel cannot launch a kernel")
        _device()
        site = site_of(sys._getframe(1), "launch")
        with current.launching(site) as machine:
            try:
                self._run(machine, site, Call(blocks, dynamic_bytes), args, kwargs)
            except Unsupported as error:
                report_unsupported(machine, error)
                raise LaunchEnded from None
            except Exception as error:
                if is_our_fault(error):
                    machine.own_fault = machine.own_fault or error
                raise

    def _run(
        self,
        machine: Machine,
        site: Site,
        call: Call,
        args: tuple[Any, ...],
        kwargs: dict[str, Any],
    ) -> None:
        self._file.select_architecture(machine)
        builds, key = self._file.builds(machine), _tiling_key(kwargs.get("tiling_key"))
        launcher, signature = builds.kernel(machine, self._name, self._arguments, key or 0)
        if all(each.name != "tiling_key" for each in signature.parameters):
            kwargs.pop("tiling_key", None)
        arguments, project = signature.bind(args, kwargs), builds.project
        with Placement(machine, site) as placement:
            call = call._replace(tiling_key=key or 0, arguments=placement.place(arguments))
            if project.uses_system_workspace:
                address = placement.undefined("the system workspace", SYSTEM_WORKSPACE)
                call = call._replace(system_workspace=address)
            entry = (builds.entries or {}).get(self._name)
            with _as_compiled(machine, builds), _keyed(machine, entry, key):
                launcher.launch(machine, placement.addresses, call)
            placement.download()


def _tiling_key(value: Any) -> int | None:
    if value is None:
        return None
    if not hasattr(value, "__index__"):
        raise TypeError(f"`tiling_key` takes an integer, not {kind_of(value)}")
    if not 0 <= operator.index(value) < 1 << 64:
        raise OverflowError(f"`tiling_key` is {value}, which `uint64_t` cannot hold")
    return operator.index(value)


@contextmanager
def _as_compiled(machine: Machine, builds: Builds) -> Iterator[None]:
    """The settings are one file's, and other launches must not inherit them."""
    settings = machine.settings
    machine.settings = replace(
        settings,
        auto_sync=builds.auto_sync(machine),
        freed_ub=builds.project.freed_ub,
        no_dcache_flush=settings.no_dcache_flush or builds.project.no_dcache_flush,
    )
    try:
        yield
    finally:
        machine.settings = settings


@contextmanager
def _keyed(machine: Machine, entry: Entry | None, key: int | None) -> Iterator[None]:
    """A kernel that has no branch for its key does nothing, which must not pass for a result."""
    keys = entry.keys if entry else ()
    numbers = [int(found[1]) for each in keys if (found := re.fullmatch(r"(\d+)[uUlL]*", each))]
    if not entry or not keys or (key or 0) in numbers:
        yield
        return
    has_written = False

    def note(instruction: Instruction) -> None:
        nonlocal has_written
        has_written = has_written or bool(instruction.op.writes)

    for hooks in machine.on_issue:
        hooks.append(note)
    try:
        yield
    finally:
        for hooks in machine.on_issue:
            hooks.remove(note)
    if not has_written and (key is None or len(numbers) == len(keys)):
        why = "without `tiling_key=`" if key is None else f"with the tiling key {key}"
        raise ValueError(f"`{entry.name}` does nothing {why}: its keys are {listed(keys)}")
