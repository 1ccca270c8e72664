"""Showing users' text and numbers safely."""

from __future__ import annotations

import difflib
from collections.abc import Iterable

_CONTROLS = [*range(0x20), *range(0x7F, 0xA0)]
_INVISIBLE = [*range(0x202A, 0x202F), *range(0x2066, 0x206A), *range(0xD800, 0xE000)]
_ESCAPES = {code: f"\\x{code:02x}" for code in _CONTROLS if chr(code) not in "\n\t"}
_ESCAPES |= {code: f"\\u{code:04x}" for code in _INVISIBLE}


def safe(text: str) -> str:
    """Text that cannot steer a terminal. Newlines and tabs stay."""
    return text.translate(_ESCAPES)


def plural(count: int, noun: str, nouns: str = "") -> str:
    return f"{count:,} {noun if count == 1 else nouns or noun + 's'}"


def ignored_tally(codes: Iterable[str]) -> str:
    """Takes the code of each ignored finding."""
    every = list(codes)
    return f"{plural(len(every), 'finding')} ignored ({', '.join(sorted(set(every)))})"


def suggestion(word: str, known: Iterable[str]) -> str:
    """`; did you mean ...?`, or nothing."""
    close = difflib.get_close_matches(word, sorted(known), n=1)
    return f"; did you mean `{close[0]}`?" if close else ""


def ranges(numbers: Iterable[int]) -> str:
    """Such as `0-3, 7`."""
    runs: list[list[int]] = []
    for number in sorted(numbers):
        if runs and runs[-1][1] == number - 1:
            runs[-1][1] = number
        else:
            runs.append([number, number])
    return ", ".join(str(low) if low == high else f"{low}-{high}" for low, high in runs)
