"""A command's reply as rows. What the Source pane shows anyway is left out."""

from __future__ import annotations

import re

from rich.text import Text

from ascdbg import reports
from ascdbg.commands import Reply
from ascdbg.debugger.debugger import Debugger
from ascdbg.debugger.findings import number_of
from ascdbg.views import Row
from ascdbg.views.rows import HEADING, row
from ascdbg.views.session import advice, sides, title_of

_EXCERPT = re.compile(r"\n *[0-9]+ \| .*\Z")


def rows_of(reply: Reply, debugger: Debugger) -> list[Row]:
    """The lines of each link are joined into one row, which leads there."""
    text, rows, done = reply.text, list[Row](), 0
    if reply.stop and (excerpt := _EXCERPT.search(text.plain)):
        text = text[: excerpt.start()]
    plain = text.plain

    def add_lines(end: int) -> None:
        if plain[done:end].strip("\n"):
            rows.extend(map(Row, text[done + plain.startswith("\n", done) : end].split()))

    passages = [(link.text, [Row(link.text, link.command)]) for link in reply.links]
    for passage, its_rows in [*passages, *_finding(reply, debugger)]:
        if (start := plain.find(passage.plain, done)) >= 0:
            add_lines(start)
            rows += its_rows
            done = start + len(passage)
    add_lines(len(plain))
    return rows


def _finding(reply: Reply, debugger: Debugger) -> list[tuple[Text, list[Row]]]:
    finding = reply.stop.finding if reply.stop else None
    if finding is None or (number := number_of(debugger, finding)) is None:
        return []
    headline = row(title_of(finding), (f": {finding.message}", HEADING))
    rows = [headline, *sides(finding, number, "  "), *advice(finding, "  ")]
    return [(reports.render(finding, debugger.source), rows)]
