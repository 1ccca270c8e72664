"""What each finding code means: a page `CODE.md` of prose, and then one example as a diff."""

from __future__ import annotations

from pathlib import Path

from msgspec import Struct

_IMPORTS = "import asc\nimport numpy as np\nfrom asc.c_api import *\n\n\n"


class Explanation(Struct, frozen=True):
    text: str
    """Its first line is a summary."""
    diff: str
    """Lines with `-` are only in the faulty program, and those with `+` only in the fixed one."""
    options: tuple[str, ...]
    """What `ascdbg check` needs to show the finding."""

    @property
    def is_cpp(self) -> bool:
        return "#include" in self.diff

    def program(self, *, fixed: bool) -> str:
        other = "-" if fixed else "+"
        lines = [line[1:] for line in self.diff.splitlines() if not line.startswith(other)]
        return ("" if self.is_cpp else _IMPORTS) + "\n".join(lines) + "\n"


def explanation_of(code: str) -> Explanation:
    text, _, example = (
        Path(__file__).with_name(f"{code}.md").read_text("utf-8").partition("```diff")
    )
    options, _, diff = example.removesuffix("```\n").partition("\n")
    return Explanation(text.strip(), diff, tuple(options.split()))
