"""Reads C++ text just well enough to rewrite it and to find its statements."""

import bisect
import re
from functools import cached_property
from pathlib import Path

from emulator.machine.sites import encodings_of

_NOT_CODE = re.compile(
    r"//(?:\\\r?\n|[^\n])*"
    r"|/\*.*?\*/"
    r'|R"(?P<fence>[^\s()\\]*)\(.*?\)(?P=fence)"'
    r'|"(?:\\.|[^"\\\n])*"'
    r"|(?P<number>\b\d[\w']*)"  # matched so that 1'000 opens no character literal
    r"|'(?:\\.|[^'\\\n])*'",
    re.DOTALL,
)
_DIRECTIVE = re.compile(r"^[ \t]*#(?:\\\r?\n|[^\n])*", re.MULTILINE)
_ENDS_STATEMENT = re.compile(r"(?:[;{})]|(?<!:):|\b(?:else|do))$")
_ASSIGNED = re.compile(r"(\w+)(?:\[[^\]]*\])*\s*=(?!=)[^=;]*$")
_NO_TYPE = r"(?:return|else|do|case|new|delete|throw|template|namespace|ASC\w*_IS_\w+)\b"
_DECLARED = re.compile(r"\w+")
_TYPE_BEFORE = re.compile(r"[\w>](?<!\breturn)\s+$")
_EARLIER_DECLARATORS = re.compile(r"[\w>](?<!\breturn)\s+\w+\s*[({][^;]*,\s*$")
_CALLEE = re.compile(r"\*?[\w:]+(?:<[^;(){}]*>(?=\s*\())?(?:\s*(?=\())?")
_STORE_TARGET = re.compile(r"(?:[-+*/%&|^]|<<|>>)?=")
_LAST_NAME = re.compile(r"([A-Za-z_](?:[\w.]|->)*(?:\[\w+\])?)[\s)]*$")


def _blank(text: str) -> str:
    return re.sub(r"[^\r\n]", " ", text)


def code_of(text: str) -> str:
    """The text with comments and literals blanked out."""
    return _NOT_CODE.sub(lambda found: found["number"] or _blank(found[0]), text)


class Source:
    """One file. Each byte is one character, as the compiler's columns count them."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.text = path.read_text("latin-1")

    @cached_property
    def code(self) -> str:
        return code_of(self.text)

    @cached_property
    def code_without_directives(self) -> str:
        return _DIRECTIVE.sub(lambda found: _blank(found[0]), self.code)

    @cached_property
    def _line_starts(self) -> list[int]:
        return [0, *(found.end() for found in re.finditer("\n", self.text))]

    def offset(self, line: int, column: int) -> int:
        return self._line_starts[min(line, len(self._line_starts)) - 1] + max(column - 1, 0)

    def line_at(self, offset: int) -> int:
        return bisect.bisect_right(self._line_starts, offset)

    def line_text(self, line: int) -> str:
        text = self.text[self.offset(line, 1) :].partition("\n")[0].rstrip(" \t")
        return self._decoded(text, self.offset(line, 1))

    @cached_property
    def _encodings(self) -> list[str]:
        return encodings_of(self.text.encode("latin-1").split(b"\n"))

    def _decoded(self, text: str, offset: int) -> str:
        return text.encode("latin-1").decode(self._encodings[self.line_at(offset) - 1], "replace")

    def _characters_before(self, line_start: int, bytes_before: int) -> int:
        before = self.text[line_start : line_start + bytes_before]
        return len(self._decoded(before, line_start))

    def defines(self, name: str) -> bool:
        """Whether the name is given to a macro, a type, a namespace, a function or a variable."""
        introduced = rf"\b(?:define|struct|class|enum|union|(?<!using )namespace)\s+{name}\b"
        typed = rf"(?:\b(?!{_NO_TYPE})\w+(?:<[^;(){{}}]*>)?[*&]*\s+[*&]*){name}\s*[(=;,{{\[)]"
        return name in self.code and any(
            re.search(form, code)
            for form, code in ((introduced, self.code), (typed, self.code_without_directives))
        )

    def closing(self, opening: int) -> int:
        """The offset of the bracket that closes the one at `opening`."""
        depth = 0
        for found in re.compile(r"[(\[{]|([)\]}])").finditer(self.code, opening):
            depth += -1 if found[1] else 1
            if depth == 0:
                return found.start()
        return len(self.code)

    @cached_property
    def _statement_lines(self) -> list[int]:
        starts, previous = [0], ";"
        open_brackets: list[str] = []
        for number, line in enumerate(self.code_without_directives.split("\n"), 1):
            in_expression = bool(open_brackets) and open_brackets[-1] != "{"
            continues = in_expression or not _ENDS_STATEMENT.search(previous)
            is_brace = line.strip().startswith(("{", "}")) and not in_expression
            starts.append(starts[-1] if continues and not is_brace else number)
            for found in re.finditer(r"([(\[{])|[)\]}]", line):
                if found[1]:
                    initialiser = found[1] == "{" and line[: found.start()].rstrip().endswith("=")
                    open_brackets.append("(" if initialiser else found[1])
                elif open_brackets:
                    open_brackets.pop()
            previous = line.strip() or previous
        return starts

    def statement_line(self, line: int) -> int:
        """The first line of the statement that `line` belongs to."""
        return self._statement_lines[line] if line < len(self._statement_lines) else line

    def assigned_name(self, line: int, column: int) -> str:
        """The variable that the expression at this position is assigned to, or that it declares."""
        offset = self.offset(line, column)
        before = self.code[self.offset(self.statement_line(line), 1) : offset]
        if assignment := _ASSIGNED.search(before):
            return assignment[1]
        declared = _DECLARED.match(self.code, offset)
        is_outermost = sum(map(before.count, "({")) <= sum(map(before.count, ")}"))
        is_later = is_outermost and _EARLIER_DECLARATORS.search(before)
        return declared[0] if declared and (is_later or _TYPE_BEFORE.search(before)) else ""

    def call_end(self, offset: int) -> int:
        """Where the call or the subscripted name that starts at `offset` ends."""
        callee = _CALLEE.match(self.code, offset)
        end = callee.end() if callee else offset + 1
        return self.closing(end) + 1 if self.code.startswith(("(", "["), end) else end

    def first_argument(self, line: int, column: int) -> str:
        """The variable that the call at this position passes first, without casts or `&`."""
        callee = _CALLEE.match(self.code, self.offset(line, column))
        if not callee:
            return ""
        arguments = self.code[callee.end() : self.closing(callee.end())]
        if arguments.lstrip("( ").startswith("acl"):  # inside a checking macro
            arguments = arguments[1:].partition("(")[2]
        found = _LAST_NAME.search(arguments.partition(",")[0])
        return found[1].removeprefix("this->") if found else ""

    def is_statement(self, line: int, column: int) -> bool:
        """Whether the call at this position stands alone, so that its result is not used."""
        offset = self.offset(line, column)
        before = re.split(r"[;{}]", self.code[max(offset - 200, 0) : offset])[-1]
        is_alone = not re.search(r"[^=!<>]=[^=]|return", before) and _ENDS_STATEMENT.search(
            f";{before.strip()}"
        )
        return bool(is_alone) and self.code[self.call_end(offset) :].lstrip().startswith(";")

    def underline(self, line: int, column: int) -> tuple[int, int] | None:
        """The characters of the call or access at this position; for a store, of its target."""
        first, start = self.offset(line, 1), self.offset(line, column)
        text = self.code[first:].partition("\n")[0].rstrip()
        end = min(self.call_end(start) - first, len(text))
        if target := _STORE_TARGET.match(text[column - 1 :]) and re.search(
            r"[^\s;{][^;{]*?(?=\s*$)", text[: column - 1]
        ):
            column, end = target.start() + 1, target.end()
        if not 0 < column <= end:
            return None
        return self._characters_before(first, column - 1), self._characters_before(first, end)
