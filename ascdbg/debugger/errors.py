"""Ways in which a command ends early."""

from collections.abc import Iterable

from ascdbg.text import suggestion


class CommandError(Exception):
    """The command cannot be carried out. The message is for the user."""


class OutOfScope(CommandError):
    """An expression names a variable that does not exist here."""

    def __init__(self, name: str, known: Iterable[str]) -> None:
        self.name, self.known = name, known

    def __str__(self) -> str:
        # Worded late: a condition may miss its variable a million times, and never say so.
        return f"there is no `{self.name}` here{suggestion(self.name, self.known)}"


class Interrupted(Exception):
    """The user asked to pause."""
