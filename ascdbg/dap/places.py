"""Files and lines as the editor names them. A recording may come from another machine, and a file
may have been edited since it ran, so the editor gets the recorded text where the disk lacks it."""

from __future__ import annotations

import os
from pathlib import Path
from urllib.parse import unquote, urlparse

from ascdbg.dap.arguments import Initialize, Source
from ascdbg.dap.wire import Body
from ascdbg.debugger.debugger import Debugger
from ascdbg.debugger.errors import CommandError
from emulator.machine.sites import read_source

MAX_COMPARED = 16 << 20


class Places:
    def __init__(self, debugger: Debugger, client: Initialize, program: str) -> None:
        self._debugger, self._client = debugger, client
        self._folders = (os.path.dirname(os.path.abspath(program)), os.getcwd())
        self._editors_paths: dict[str, str] = {}
        self._references: dict[str, int] = {}
        self.first_line = int(client.lines_start_at1)
        self.first_column = int(client.columns_start_at1)

    def place(self, file: str, line: int) -> Body:
        line += self.first_line - 1
        return {"source": self.source(file), "line": line, "column": self.first_column}

    def source(self, file: str) -> Body:
        name = os.path.basename(file)
        nearby = (os.path.join(folder, name) for folder in self._folders)
        for path in (self._editors_paths.get(file, file), *nearby):
            if self._has_text_of(path, file) or file not in self._debugger.recording.sources:
                path = os.path.abspath(path)
                is_uri = self._client.path_format == "uri"
                return {"name": name, "path": Path(path).as_uri() if is_uri else path}
        reference = self._references.setdefault(file, len(self._references) + 1)
        return {"name": name, "path": file, "sourceReference": reference, "origin": "as it ran"}

    def _has_text_of(self, path: str, file: str) -> bool:
        is_readable = os.path.isfile(path) and os.path.getsize(path) <= MAX_COMPARED
        return is_readable and read_source(path) == self._debugger.source(file)

    def file_of(self, source: Source) -> str:
        """The run's name for it."""
        for file, reference in self._references.items():
            if reference == source.source_reference:
                return file
        path = source.path
        if self._client.path_format == "uri" and path.startswith("file:"):
            path = unquote(urlparse(path).path)
        if not path or "\0" in path:
            raise CommandError("there is no such source")
        file = self._recorded_as(path)
        self._editors_paths[file] = path
        return file

    def _recorded_as(self, path: str) -> str:
        recorded, real = self._debugger.recording.sources, os.path.realpath(path)
        if path in recorded:
            return path
        if self._debugger.live:
            return next((file for file in recorded if os.path.realpath(file) == real), real)
        namesakes = [file for file in recorded if Path(file).name == Path(real).name]
        for file in namesakes:
            if self._has_text_of(path, file):
                return file
        if namesakes:
            raise CommandError(f"this file differs from the recorded {namesakes[0]}")
        raise CommandError("this file is not in the recording")

    def text_of(self, source: Source) -> str:
        file = self.file_of(source)
        if file not in self._debugger.recording.sources:
            raise CommandError(f"no kernel code of {file} has run")
        return self._debugger.source(file)
