"""What every command that writes a file does first."""

from __future__ import annotations

import os
from pathlib import Path

from ascdbg.debugger.debugger import Debugger
from ascdbg.debugger.errors import CommandError


def approve(debugger: Debugger, path: Path) -> str:
    """Raises CommandError if the file must stay. Returns what to add to the reply."""
    if role := debugger.inputs.role_of(path, or_named=False):
        raise CommandError(f"cannot write {path}: it would overwrite {role}")
    if not os.path.exists(path):
        return ""
    if not os.path.isfile(path):
        raise CommandError(f"cannot save {path}: it exists, and is not a regular file")
    if not debugger.may_replace(path):
        raise CommandError(f"{path} is kept, and nothing was written")
    return ", replacing the file that was there"
