"""Parses an expression, and refuses whatever the evaluator would not carry out."""

from __future__ import annotations

import ast
import re
import warnings
from functools import lru_cache

from ascdbg.debugger.errors import CommandError

MAX_LENGTH = 1000
MAX_DEPTH = 64

DOLLAR = "dollar__"
"""Stands for `$` in a name."""
CALLABLE = "abs all any bin float hex int isinf isnan len max min sum".split()
METHODS = ("view", "reshape")
CONSTANTS = ("inf", "nan", "nullptr")

_ALLOWED = (
    *(ast.Constant, ast.Name, ast.Tuple, ast.List, ast.Slice, ast.Subscript, ast.Attribute),
    *(ast.UnaryOp, ast.BinOp, ast.BoolOp, ast.Compare, ast.IfExp, ast.Call),
)
_FOREIGN = re.compile(r"""('[^']*'|"[^"]*")|\$(?=\w)|->""")


def require_readable_length(text: str) -> None:
    if not text.strip():
        raise CommandError("an expression is missing")
    if len(text) > MAX_LENGTH:
        raise CommandError(f"an expression has at most {MAX_LENGTH} characters")


@lru_cache(maxsize=256)
def parse(text: str) -> ast.expr:
    require_readable_length(text)
    python = _FOREIGN.sub(lambda m: m[1] or (DOLLAR if m[0] == "$" else "."), text.strip())
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            tree = ast.parse(python, mode="eval").body
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        reason = getattr(error, "msg", None) or "it is too deeply nested"
        if re.search(r"&&|\|\||!(?!=)", text):
            reason = "write `and`, `or` and `not`, as in Python"
        elif text.lstrip()[0] in "*&":
            reason = "write `p[0]` for `*p`, and `p[i].address` for `&p[i]`"
        elif re.search(r"(?<![=!<>])=(?!=)", text):
            reason = "an expression changes nothing; `==` compares"
        raise CommandError(f"cannot read `{text}`: {reason}") from None
    _check(tree, 0)
    return tree


def _check(node: ast.AST, depth: int) -> None:
    if depth > MAX_DEPTH:
        raise CommandError(f"an expression nests at most {MAX_DEPTH} deep")
    for child in ast.iter_child_nodes(node):
        _check(child, depth + 1)
    match node:
        case ast.Call(ast.Name(name), _, []) if name in CALLABLE:
            pass
        case ast.Call(ast.Attribute(_, name), _, []) if name in METHODS:
            pass
        case ast.Call():
            known = ", ".join(CALLABLE)
            raise CommandError(f"an expression can call only {known}, .view and .reshape")
        case ast.Constant(value) if not isinstance(value, int | float | str | None):
            raise CommandError(f"an expression cannot contain `{ast.unparse(node)}`")
        case ast.MatMult():
            raise CommandError("an expression cannot contain `@`: write `p[0:4]` for `p[0]@4`")
        case ast.Is() | ast.IsNot():
            raise CommandError("an expression cannot contain `is`: write `==`")
        case ast.expr() if not isinstance(node, _ALLOWED):
            spelled = ast.unparse(node).replace(DOLLAR, "$")
            raise CommandError(f"an expression cannot contain `{spelled}`")


def names_in(text: str) -> list[str]:
    """The variables and `$` names that an expression reads."""
    nodes = list(ast.walk(parse(text)))
    calls = [node for node in nodes if isinstance(node, ast.Call)]
    types = [a for call in calls if getattr(call.func, "attr", "") == "view" for a in call.args]
    others = {*types, *(call.func for call in calls)}
    names = (node.id for node in nodes if isinstance(node, ast.Name) and node not in others)
    return [name.replace(DOLLAR, "$") for name in names if name not in CONSTANTS]
