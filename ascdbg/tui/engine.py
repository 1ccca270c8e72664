"""The debugger's worker, with the TUI's commands and their replies."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Protocol

from rich.text import Text

from ascdbg.commands import Reply, execute
from ascdbg.debugger.debugger import Debugger
from ascdbg.debugger.worker import Answer, Listener, Question, Refusal, Worker
from ascdbg.tui.replies import rows_of
from ascdbg.views import Row


class ScreenListener(Listener, Protocol):
    def ask_to_replace(self, path: Path, answer: Callable[[bool | None], None]) -> None: ...

    def replied(self, line: str, reply: Reply, rows: list[Row], typed: bool) -> None: ...


class Engine(Worker):
    def __init__(self, debugger: Debugger, screen: ScreenListener) -> None:
        super().__init__(debugger, screen)
        self._screen = screen
        debugger.may_replace = lambda path: self.wait_for_user(partial(screen.ask_to_replace, path))

    def run(
        self,
        line: str | Question[str],
        *,
        typed: bool = False,
        then: Callable[[Reply], None] | None = None,
    ) -> None:
        """Queue a command. One whose text depends on the state is given as a question."""

        def job() -> None:
            text = line if isinstance(line, str) else self.answer(line)
            if isinstance(text, Refusal):
                return self._listener.deliver(partial(self._refuse, text))
            reply = execute(self._debugger, text)
            rows = self.answer(partial(rows_of, reply))
            if isinstance(rows, Refusal):
                self._listener.deliver(partial(self._refuse, rows))
            else:
                self._listener.deliver(partial(self._screen.replied, text, reply, rows, typed))
            if then:
                self._listener.deliver(partial(then, reply))
            self.mark_changed()

        self._add(job)

    def ask(self, question: Question[Answer], then: Callable[[Answer], object]) -> None:
        """Ask once. A failure is shown as a failed command's is."""

        def take(answer: Answer | Refusal) -> None:
            if isinstance(answer, Refusal):
                self._refuse(answer)
            else:
                then(answer)

        self.submit(question, take)

    def _refuse(self, refusal: Refusal) -> None:
        reply = Reply(Text(refusal.message, "red"), ok=False)
        self._screen.replied("", reply, [Row(reply.text)], False)
