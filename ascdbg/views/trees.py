"""Variables as trees, whose branches open and close."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator
from itertools import islice

from msgspec.structs import replace

from ascdbg.debugger.debugger import Debugger, Viewpoint
from ascdbg.debugger.regions import Region
from ascdbg.debugger.threads import why_no_variables
from ascdbg.debugger.variables import RECEIVERS, Variable, children, locals_of, named
from ascdbg.views.rows import PLACE, QUIET, Row, nothing, row
from emulator.machine.events import Value

OPEN, CLOSED = "▾", "▸"
MAX_ROWS, MAX_CHILDREN = 1000, 256


def locals_(debugger: Debugger, toggled: Collection[str] = ()) -> list[Row]:
    """The variables of the selected frame; outside any, the launch's arguments. `toggled` has the
    expressions that the user has opened, or closed if they start open."""
    rows = _forest(debugger, locals_of(debugger.viewpoint).items(), toggled)
    if remark := why_no_variables(debugger.viewpoint):
        return rows + nothing(remark)
    return rows or nothing(f"{debugger.viewpoint.site().function} has no variables yet")


def args(debugger: Debugger, toggled: Collection[str] = ()) -> list[Row]:
    """The arguments of the launch."""
    rows = _forest(debugger, debugger.viewpoint.arguments().items(), toggled)
    return rows or nothing("the kernel takes no arguments")


def _forest(
    debugger: Debugger, variables: Iterable[tuple[str, Value]], toggled: Collection[str]
) -> list[Row]:
    at = debugger.viewpoint
    rows = (one for root in named(at, variables) for one in _tree(at, root, toggled, ""))
    return list(islice(rows, MAX_ROWS))


def _tree(at: Viewpoint, node: Variable, toggled: Collection[str], indent: str) -> Iterator[Row]:
    # A tensor has the Tensor pane.
    count = node.members or (0 if isinstance(node.value, Region) else node.elements)
    is_open = bool(count) and _starts_open(node) != (node.expression in toggled)
    sign = f"{OPEN if is_open else CLOSED} " if count else "  " if indent else ""
    value = (f"  {node.type}", QUIET) if is_open else f" = {node.place or node.text}"
    preview = node.text.removesuffix(node.place).strip() if node.place else ""
    made = row(
        indent,
        (sign, QUIET),
        (node.name, PLACE),
        value,
        command=f"print {node.expression}",
        asides=[preview],
    )
    yield replace(made, may_fold=True, branch=node.expression if count else None)
    if is_open:
        for child in children(at, node, 0, MAX_CHILDREN):
            yield from _tree(at, child, toggled, f"{indent}  ")
        if count > MAX_CHILDREN:
            yield from nothing(f"{indent}    … {count - MAX_CHILDREN:,} more")


def _starts_open(node: Variable) -> bool:
    return node.expression in RECEIVERS or "tiling" in node.type.lower()
