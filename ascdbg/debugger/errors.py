"""Ways in which a command ends early."""

from collections.abc import Iterable

from ascdbg.text import suggestion


class CommandError(Exception):
    """The command cannot be carried out. The message is for the user."""


class OutOfScope(CommandError):
    """An expression names a variable that does not exist here."""

    def __init__(self, name: str, known: Iterable[str]) -> None:
        self.name, self.known = name, known
        self.cause = ""

    def __str__(self) -> str:
        # Worded late: a condition may miss its variable a million times, and never say so.
        hint = f": {self.cause}" if self.cause else suggestion(self.name, self.known)
        return f"there is no `{self.name}` here{hint}"


class OutsideThread(OutOfScope):
    def __init__(self, name: str) -> None:
        super().__init__(name, ())
        self.cause = "only a SIMT thread has it"


class Interrupted(Exception):
    """The user asked to pause."""
