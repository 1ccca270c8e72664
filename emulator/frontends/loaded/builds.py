"""The programs that are made of one loaded file, for one architecture."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import contextmanager

from emulator.frontends.cpp.compiler.build import build, preprocessed
from emulator.frontends.cpp.compiler.diagnostics import Unsupported
from emulator.frontends.cpp.compiler.toolchain import BuildError, find_toolchain
from emulator.frontends.loaded.arguments import Signature
from emulator.frontends.loaded.entries import Entry, entries_in
from emulator.frontends.loaded.packing import Types, listed
from emulator.frontends.loaded.project import Project, Request
from emulator.frontends.loaded.serving import Launcher
from emulator.frontends.program import ProgramError, tell_user
from emulator.machine.machine import Machine

_ADVICE = {
    "name each other file of the program with --source FILE": "name the other files in `sources`",
}
"""For messages that are worded for the command line."""
_IN_MAIN = re.compile(r"^\S*\b0\.cpp:\d+:\d+: error: ", re.MULTILINE)


class Builds:
    """Raises RuntimeError for what does not compile."""

    def __init__(self, request: Request, machine: Machine) -> None:
        self._file, self._profile = request.path.name, machine.profile
        self._kernels: dict[tuple[str, int | None], tuple[Launcher, Signature]] = {}
        self._has_told = False
        self.entries: dict[str, Entry] | None = None
        """None if the file is unsupported. Only a launch can report that."""
        try:
            with _explained():
                self.project = Project(
                    request, self._profile.name, machine.settings.forced_includes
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
        if not self._has_told and (project.auto_sync or project.open_types):
            sync = f"automatic synchronisation {'on' if self.auto_sync(machine) else 'off'}"
            unset = f", no value for {listed(project.open_types)}" if project.open_types else ""
            tell_user(f"{self._file}: {machine.product.name}, {sync}{unset}")
        self._has_told = True


@contextmanager
def _explained(entry: Entry | None = None, arguments: str = "") -> Iterator[None]:
    try:
        yield
    except Unsupported:
        raise
    except (BuildError, ProgramError) as error:
        message = str(error)
        if entry and _IN_MAIN.match(message.partition("\n")[2]):
            raise TypeError(_why_not_one_function(entry, arguments, message)) from None
        for old, new in _ADVICE.items():
            message = message.replace(old, new)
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
