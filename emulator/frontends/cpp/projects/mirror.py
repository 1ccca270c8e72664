"""A stand-in for the user's checkout. Tests find their data from the vendor's build folder, by
`../../../../`, and write beside it."""

from __future__ import annotations

import os
import shutil
from collections.abc import Collection
from pathlib import Path


def mirror(original: Path, image: Path, copied: Collection[Path]) -> None:
    """Links to everything, apart from the `copied` folders and the way to them."""
    image.mkdir(parents=True)
    for entry in original.iterdir():
        if entry in copied:
            copy(entry, image / entry.name)
        elif any(folder.is_relative_to(entry) for folder in copied):
            mirror(entry, image / entry.name, copied)
        else:
            (image / entry.name).symlink_to(entry)


def copy(original: Path, image: Path, around: frozenset[Path] = frozenset()) -> None:
    """The copy is writable and holds no link, through which a script would reach the checkout."""
    if original.is_file():
        shutil.copyfile(original, image)
        image.chmod(0o755 if os.access(original, os.X_OK) else 0o644)
    elif original.is_dir() and (real := original.resolve()) not in around:
        image.mkdir(exist_ok=True)
        for entry in original.iterdir():
            copy(entry, image / entry.name, around | {real})
