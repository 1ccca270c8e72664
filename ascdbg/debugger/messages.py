"""What a `dprintf` breakpoint prints: a printf format, filled in with expressions."""

from __future__ import annotations

import re
from collections.abc import Iterator

from ascdbg.debugger.debugger import Viewpoint
from ascdbg.debugger.errors import CommandError
from ascdbg.debugger.expressions import Evaluator
from ascdbg.debugger.printing import printed
from emulator.history.schema import Message

_CONVERSION = re.compile(r"%(?:%|([-+ #0]*\d{0,3}(?:\.\d{0,3})?)(hh|h|ll|l|z|j|t|L)?([a-zA-Z]?))")
_KINDS = "diuxXocpfFeEgGs"
_BITS = {"hh": 8, "h": 16, None: 32}
_DPRINTF = re.compile(r'(.*?)\s*,\s*"((?:\\.|[^"\\])*)"\s*(?:,(.*))?', re.S)
_ESCAPES = {"n": "\n", "t": "\t"}


def parse_dprintf(text: str) -> tuple[str, Message]:
    """Splits `SPEC, "FORMAT", EXPR, ...`."""
    match = _DPRINTF.fullmatch(text)
    if match is None:
        raise CommandError('use `dprintf SPEC, "FORMAT", EXPR, ...`')
    format_ = re.sub(r"\\(.)", lambda found: _ESCAPES.get(found[1], found[1]), match[2])
    return match[1], Message(format_, () if match[3] is None else tuple(_arguments(match[3])))


def _arguments(text: str) -> Iterator[str]:
    depth = start = 0
    for found in re.finditer(r"""'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*"|[(\[{]|[)\]}]|,""", text):
        depth += (found[0] in "([{") - (found[0] in ")]}")
        if found[0] == "," and not depth:
            yield text[start : found.start()].strip()
            start = found.end()
    yield text[start:].strip()


def check_format(message: Message) -> None:
    conversions = [found for found in _CONVERSION.finditer(message.format) if found[0] != "%%"]
    for found in conversions:
        if not found[3] or found[3] not in _KINDS:
            raise CommandError(f"`{found[0]}` is no conversion: use %d, %x, %f or %s")
    if len(conversions) != len(message.arguments):
        raise CommandError(
            f"the format takes {len(conversions)} of the expressions, "
            f"and there are {len(message.arguments)}"
        )


def text_of(message: Message, viewpoint: Viewpoint) -> str:
    """Without its last line end. An expression that has no value shows as `<the reason>`."""
    arguments = iter(message.arguments)

    def convert(found: re.Match[str]) -> str:
        if found[0] == "%%":
            return "%"
        try:
            return _converted(viewpoint, next(arguments), *found.groups())
        except CommandError as error:
            return f"<{error}>"

    return _CONVERSION.sub(convert, message.format).removesuffix("\n")


def _converted(viewpoint: Viewpoint, text: str, flags: str, length: str | None, kind: str) -> str:
    if kind == "p":
        return f"%{flags}s" % hex(Evaluator(viewpoint).address(text))
    result = printed(viewpoint, text)
    value = result.value
    if kind in "fFeEgG" and isinstance(value, int | float) and abs(value) < 1 << 1023:
        return f"%{flags}{kind}" % value
    if kind == "s" or not isinstance(value, int):
        return f"%{flags.partition('.')[0] if kind != 's' else flags}s" % result.text
    if kind == "c":
        return f"%{flags}c" % (value % 256)
    if value < 0 and kind not in "di":
        bits = _BITS.get(length, 64)
        value %= 1 << (bits if length or value >= -(1 << 31) else 64)
    return f"%{flags}{kind}" % value
