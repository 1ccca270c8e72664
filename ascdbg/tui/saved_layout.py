"""Remembers where the user has moved the dividers."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

import msgspec
import platformdirs

from emulator.history.drafts import Draft

_Shares = dict[str, Annotated[float, msgspec.Meta(ge=0, le=1)]]


def layout_file() -> Path:
    return platformdirs.user_config_path("ascdbg") / "layout.json"


def load_shares() -> dict[str, float]:
    """A file that is missing or damaged stands for the default layout."""
    try:
        return msgspec.json.decode(layout_file().read_bytes(), type=_Shares)
    except (OSError, ValueError, RecursionError):
        return {}


def save_shares(shares: dict[str, float]) -> None:
    """Raises OSError."""
    layout_file().parent.mkdir(parents=True, exist_ok=True)
    with Draft(layout_file()) as draft:
        draft.file.write(msgspec.json.encode(shares))
        draft.publish()
