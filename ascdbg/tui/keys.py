"""The keys that work in every pane. Help and the key bar are made from bindings."""

from __future__ import annotations

from collections.abc import Iterable

from textual.binding import Binding, BindingType
from textual.keys import key_to_character

_NAMES = {
    "escape": "Esc",
    "pageup": "PgUp",
    "pagedown": "PgDn",
    "slash": "/",
    "minus": "-",
    "plus": "+",
}
_NAMES |= {"up": "↑", "down": "↓", "left": "←", "right": "→"}


def key(keys: str, action: str, meaning: str, label: str = "", priority: bool = False) -> Binding:
    """With a `label`, the key bar shows it. Help leaves out a key that has no `meaning`."""
    return Binding(keys, action, label, bool(label), priority=priority, tooltip=meaning)


def _command(keys: str, line: str, meaning: str, label: str = "") -> Binding:
    return key(keys, f"command({line!r})", f"{meaning} (`{line}`)", label)


MOVING = [
    _command("s,f11", "step", "Next line, entering calls", "step"),
    _command("n,f10", "next", "Next line, over calls", "next"),
    _command("c,f5", "continue", "Run to a breakpoint or an error", "continue"),
    _command("f,shift+f11", "finish", "Out of this function"),
    _command("i", "stepi", "One tick"),
    _command("l", "land", "Until the last issued instruction has executed"),
    _command("S", "reverse-step", "Previous line, entering calls"),
    _command("N", "reverse-next", "Previous line, over calls", "back"),
    _command("C", "reverse-continue", "Run backwards", "run back"),
    _command("F", "reverse-finish", "Back to the call"),
    _command("I", "reverse-stepi", "One tick back"),
    _command("u", "up", "The caller's frame"),
    _command("d", "down", "The callee's frame"),
    key("greater_than_sign", "turn_core(1)", "Focus the next core"),
    key("less_than_sign", "turn_core(-1)", "Focus the previous core"),
    key("ctrl+c", "pause", "Pause a running command", priority=True),
]
WINDOW = [
    key("tab", "turn_deck(1)", "Next box", "pane"),
    key("shift+tab", "turn_deck(-1)", "Previous box"),
    key("right_square_bracket", "turn_pane(1)", "Next pane of this box"),
    key("left_square_bracket", "turn_pane(-1)", "Previous pane of this box"),
    key("z", "maximise", "Maximise this pane, or restore it", "maximise"),
    key("escape", "back", "Leave the prompt, restore, or return to Source"),
    key("colon", "prompt", "Type a command; `help` lists them", "command"),
    key("ctrl+p,p", "command_palette", "Search commands and panes", "palette"),
    key("T", "toggle_theme", "Light or dark"),
    key("ctrl+z", "suspend_process", "Suspend to the shell"),
    key("question_mark,f1", "help", "Help for this pane", "help"),
    key("q,ctrl+q", "quit", "Quit; offers to save a live run", "quit"),
]
RESIZING = [
    key("L,ctrl+right", "grow(True, 4)", "Widen this box (or drag its border)"),
    key("H,ctrl+left", "grow(True, -4)", "Narrow it"),
    key("J,ctrl+down", "grow(False, 1)", "Make it taller"),
    key("K,ctrl+up", "grow(False, -1)", "Make it shorter"),
    key("R", "reset_layout", "Give every box its usual size"),
]
DIGITS = [key(digit, f"show_deck({digit!r})", "") for digit in "1234567890"]


def bindings_of(*classes: type) -> list[Binding]:
    """Those that our own classes and their bases declare, the most particular first."""
    declared: Iterable[BindingType] = (
        one
        for owner in classes
        for base in owner.__mro__
        if base.__module__.startswith(__package__)
        for one in vars(base).get("BINDINGS", ())
    )
    found, taken = [], set[str]()
    for one in declared:
        if isinstance(one, Binding) and one.tooltip and taken.isdisjoint(one.key.split(",")):
            found.append(one)
            taken.update(one.key.split(","))
    return found


def key_names(binding: Binding) -> list[str]:
    return [
        _NAMES.get(name)
        or (name[5:] in _NAMES and name[:5].title() + _NAMES[name[5:]])
        or (name not in ("tab", "enter") and key_to_character(name))
        or name.title()
        for name in binding.key.split(",")
    ]
