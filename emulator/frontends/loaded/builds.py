"""The programs that are made of one loaded file."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from emulator.frontends.cpp.compiler.build import build, preprocessed
from emulator.frontends.cpp.compiler.toolchain import BuildError, Unsupported, find_toolchain
from emulator.frontends.loaded.arguments import Signature
from emulator.frontends.loaded.entries import Entry, entries_in
from emulator.frontends.loaded.packing import Types, listed
from emulator.frontends.loaded.project import Project, Request, architectures_of
from emulator.frontends.loaded.serving import Launcher
from emulator.frontends.program import ProgramError, tell_user
from emulator.machine.machine import Machine
from emulator.machine.profiles import DAV_2201, PROFILES, Profile
from emulator.machine.settings import Settings

_FOR_COMMAND_LINE = re.compile(r".*--source FILE.*")
_IN_MAIN = re.compile(r".*/0\.cpp:\d+:\d+: error: ")
"""The file that the compiler is given ends with our `main`."""


class LoadedFile:
    """It may outlive a device, and meet others of other architectures."""

    def __init__(self, request: Request) -> None:
        self.request = request
        self._builds: dict[tuple[str, tuple[str, ...], tuple[str, ...]], Builds] = {}
        with _explained():
            self._architectures = architectures_of(request.path)

    def __reduce__(self) -> tuple[Any, ...]:
        return LoadedFile, (self.request,)

    def _architecture(self, machine: Machine) -> str:
        """The device's. If the user has left that open, one that the operator is made for."""
        own = machine.profile.name
        if not _is_open(machine) or own in self._architectures:
            return own
        return min(self._architectures, key=lambda arch: (arch != DAV_2201.name, arch), default=own)

    def select_architecture(self, machine: Machine) -> None:
        if (arch := self._architecture(machine)) != machine.profile.name:
            machine.select(arch)

    def builds(self, machine: Machine) -> Builds:
        arch, settings = self._architecture(machine), machine.settings
        key = arch, tuple(settings.forced_includes), settings.freed_ub
        if key not in self._builds:
            self._builds[key] = Builds(self.request, PROFILES[arch], settings)
        return self._builds[key]


def _is_open(machine: Machine) -> bool:
    """A program's `set_platform` names a part, never just an architecture."""
    return not machine.settings.arch and machine.product.name in PROFILES


class Builds:
    """For one architecture. Raises RuntimeError for what does not compile."""

    def __init__(self, request: Request, profile: Profile, settings: Settings) -> None:
        self._file, self._profile = request.path.name, profile
        self._kernels: dict[tuple[str, int | None], tuple[Launcher, Signature]] = {}
        self._has_told = False
        self.entries: dict[str, Entry] | None = None
        """None if the file is unsupported. Only a launch can report that."""
        try:
            with _explained():
                self.project = Project(
                    request, profile.name, settings.forced_includes, settings.freed_ub
                )
                self._toolchain = find_toolchain()
                units = self.project.units_for("", None)
                text = preprocessed(units, self._toolchain, self._profile, tell_user)
            self.entries = entries_in(text)
        except Unsupported:
            pass

    def auto_sync(self, machine: Machine) -> bool:
        """The user's choice wins over the project's."""
        if machine.settings.auto_sync is not None:
            return machine.settings.auto_sync
        return self.project.auto_sync.is_on if self.project.auto_sync else True

    def kernel(
        self, machine: Machine, name: str, arguments: str, tiling_key: int
    ) -> tuple[Launcher, Signature]:
        """Also raises `Unsupported`."""
        key = name + arguments, tiling_key if self.project.is_built_for_each_key else None
        # The cache may be emptied at any time.
        if key not in self._kernels or not self._kernels[key][0].path.exists():
            self._tell_choices(machine)
            with _explained((self.entries or {}).get(name), arguments):
                units = self.project.units_for(*key)
                launcher = Launcher(build(units, self._toolchain, self._profile, tell_user))
            sites, function = launcher.sites, launcher.kernel_function(machine)
            signature = Signature(sites.symbols, Types(sites.catalogue.declarations), function)
            self._kernels[key] = launcher, signature
        return self._kernels[key]

    def _tell_choices(self, machine: Machine) -> None:
        project = self.project
        if not self._has_told and (project.auto_sync or project.open_types or _is_open(machine)):
            sync = f"automatic synchronisation {'on' if self.auto_sync(machine) else 'off'}"
            unset = f", no value for {listed(project.open_types)}" if project.open_types else ""
            tell_user(f"{self._file}: {machine.product.name}, {sync}{unset}")
        self._has_told = True


@contextmanager
def _explained(entry: Entry | None = None, arguments: str = "") -> Iterator[None]:
    try:
        yield
    except Unsupported as error:
        if "ascdbg.load" in error.help:
            error.help = "load a file that includes only the kernels that need none of these"
        raise
    except (BuildError, ProgramError) as error:
        message = str(error)
        if entry and _IN_MAIN.match(message.partition("\n")[2]):
            raise TypeError(_why_not_one_function(entry, arguments, message)) from None
        message = _FOR_COMMAND_LINE.sub("name the other files in `sources`", message)
        if types := re.findall(r"(?:identifier|type name) '(DTYPE_\w+)'", message):
            example = ", ".join(f'"{name}": "half"' for name in dict.fromkeys(types))
            message += f"\nname the element types, as in `defines={{{example}}}`"
        elif "file not found" in message:
            message += "\nname the header's folder in `includes`"
        raise RuntimeError(message) from None


def _why_not_one_function(entry: Entry, arguments: str, message: str) -> str:
    if not entry.template:
        return f"`{entry.name}` is overloaded, so its name does not say which to launch"
    template = f"`{entry.name}` is a template of {entry.template}"
    if arguments == "<>":
        return f'{template}: give its arguments, as in `kernels["{entry.name}<...>"]`'
    unknown = re.search(r"(?:use of undeclared|unknown type|no member named).*", message)
    return f"{template}, which {arguments} does not fit{f': {unknown[0]}' if unknown else ''}"
