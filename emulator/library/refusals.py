"""Ways for a library call to say that it cannot be carried out. The front end turns one into a
finding at the user's line, with `Kernel.refuse`."""

from __future__ import annotations


class Refusal(Exception):
    code: str

    def __init__(self, message: str, help: str = "") -> None:
        super().__init__(message)
        self.help = help

    @classmethod
    def worded(cls, message: str, help: str) -> Refusal:
        """One of this class with exactly these texts."""
        made = cls.__new__(cls)
        Refusal.__init__(made, message, help)
        return made


class BadArgument(Refusal):
    """The call is skipped, and the kernel goes on."""

    code = "bad-argument"


class NotOnArch(Refusal):
    """The call is skipped, and the kernel goes on."""

    code = "not-on-arch"


class Unsupported(Refusal):
    """The launch ends."""

    code = "unsupported"

    def __init__(self, name: str, help: str = "") -> None:
        super().__init__(
            f"ascdbg does not support {name}", help or "`ascdbg apis` lists what works"
        )


def within(name: str, value: int, low: int, high: int) -> int:
    if not low <= value <= high:
        raise BadArgument(f"`{name}` is {value}, outside its range {low} to {high}")
    return value
