"""What is typed in the debug console: one of our commands, or an expression."""

from __future__ import annotations

import re
from pathlib import Path

from ascdbg.commands import Command, Reply, execute
from ascdbg.commands.completion import completions, vocabulary_of
from ascdbg.commands.table import split
from ascdbg.dap.wire import Body
from ascdbg.debugger.debugger import Debugger
from ascdbg.debugger.errors import CommandError
from ascdbg.debugger.variables import Variable, evaluated


class Console:
    def __init__(self, debugger: Debugger) -> None:
        self._debugger = debugger
        self._line = self._previous_line = ""
        debugger.may_replace = self._may_replace

    def as_expression(self, line: str) -> Variable | None:
        """None for a command. A variable wins over an abbreviation, so `i + 1` is no `info`."""
        word, command = re.split(r"[\s/]", line.strip())[0], command_in(line)
        is_variable = self._has_value(word)
        if command and (not is_variable or (word == command.name and len(word) > 1)):
            return None
        try:
            return evaluated(self._debugger.viewpoint, line)
        except CommandError:
            if command or (not is_variable and re.fullmatch(r"[a-z-]*|#.*", word)):
                return None
            raise

    def _has_value(self, word: str) -> bool:
        try:
            evaluated(self._debugger.viewpoint, word)
        except CommandError:
            return False
        return True

    def run(self, line: str) -> Reply:
        self._previous_line, self._line = self._line, line.strip()
        reply = execute(self._debugger, line)
        if reply.ok:
            self._line = ""
        return reply

    def _may_replace(self, path: Path) -> bool:
        """The protocol has no way to ask."""
        if self._line != self._previous_line:
            raise CommandError(f"{path} exists: enter the same command again to replace it")
        return True

    def completions(self, typed: str) -> list[Body]:
        """For the text before the cursor."""
        vocabulary = vocabulary_of(self._debugger)
        start, words = completions(typed, vocabulary)
        if not typed[:start].strip():
            words += sorted(one for one in vocabulary.variables if one.startswith(typed[start:]))
        length = len(typed[start:].encode("utf-16-le", "replace")) // 2
        return [{"label": word, "length": length} for word in dict.fromkeys(words)]


def command_in(line: str) -> Command | None:
    try:
        return split(line)[0]
    except CommandError:
        return None
