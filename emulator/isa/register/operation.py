"""An operation inside a register function: what it computes, and which lanes feed which."""

from __future__ import annotations

import importlib
import json
import pkgutil
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass
from itertools import combinations
from pathlib import Path
from typing import Any, ClassVar, NamedTuple, TypeVar

import msgspec

from emulator.isa.register.ports import Port
from emulator.machine.dtypes import Array

REGISTER_OPERATIONS: dict[str, type[RegisterOperation]] = {}
_LARGEST_FIELD = 1 << 15

Item = TypeVar("Item")


class Flow(NamedTuple):
    """Lanes of one input that an output is computed from."""

    input: int
    lanes: Array | None = None
    """For each output lane, the input's lanes: `(out, k)`, or `(n, out, k)` if data decides.
    -1 fills out a short row. None is the same lane."""
    to: Array | None = None
    """`(n, out)`: the output lanes for which this holds, if not all."""
    of: Array | None = None
    """`(n, in)`: the input lanes that take part, if not all."""
    output: int = 0
    with_lower: bool = False
    """Each lane in `lanes` stands for all below it too."""
    enables: bool = False
    """It decides whether a lane is stored, so it also counts for those that are not."""
    tied_with: tuple[int, ...] = ()
    """Other inputs that must change with it, so it counts only where they are undefined too."""


@dataclass(frozen=True)
class RegisterOperation:
    """Subclasses are frozen dataclasses of strings, integers and booleans, since a recording
    stores their fields under `code`. Every method works on a batch of `n` records at once: a port
    is an array `(n, lanes)`, and a number `(n, 1)`."""

    code: ClassVar[str]
    is_scalar: ClassVar[bool] = False
    """Its window is a plain access through a pointer."""
    moves_data: ClassVar[bool] = True
    """False if its window only names an address."""
    moves_bits: ClassVar[bool] = False
    """Each byte of its window has several lanes of a mask, its first input or output."""
    outcome_steers: ClassVar[bool] = False
    """`flows` also gets, last, what it would compute with every lane of its first input enabled."""

    def __init_subclass__(cls, code: str = "") -> None:
        if code:
            cls.code = code
            REGISTER_OPERATIONS[code] = cls

    def inputs(self) -> tuple[Port, ...]:
        return ()

    def outputs(self) -> tuple[Port, ...]:
        return ()

    def compute(self, *inputs: Any) -> Array | tuple[Array, ...]:
        """An array for each output, or what broadcasts to it. Never change an input."""
        return ()

    def can_chain(self) -> bool:
        """Whether it makes one register, each lane from the same lane of its registers."""
        return False

    def compute_chain(self, carried: tuple[int, ...], rounds: int, *inputs: Any) -> Array | None:
        """A quicker way, if there is one, for a batch of several rounds. In all but the first,
        the `carried` inputs stand for the round before, and hold nothing."""
        return None

    def flows(self, *steering: Any) -> Iterable[Flow]:
        """The lane map. Like the next two, it gets None for each input that does not steer."""
        return ()

    def places(self, *steering: Any) -> Array | None:
        """The byte offset of each lane of the `Window`, if they are not consecutive."""
        return None

    def has_places(self) -> bool:
        """A class whose fields decide this must say so itself."""
        return type(self).places is not RegisterOperation.places

    def enabled(self, *steering: Any) -> Array | None:
        """The lanes of the `Window` that are touched, if not all."""
        return None

    def is_portable(self) -> bool:
        """False if hosts may differ in the last bit."""
        return True

    def uses(self) -> tuple[str, ...]:
        """As `Operation.uses`."""
        return ()


def flows_of_bits(function: Callable[..., Array], masks: Sequence[Array]) -> Iterator[Flow]:
    """For a function of masks: a bit has a say only where flipping it changes the result. So it
    has none where another settles that, as a tail's mask does."""
    result, changes = function(*masks), dict[tuple[int, ...], Array]()
    for count in range(1, len(masks) + 1):
        for group in combinations(range(len(masks)), count):
            changed = function(*(~m if n in group else m for n, m in enumerate(masks))) != result
            for fewer, enough in changes.items():
                if set(fewer) < set(group):
                    changed &= ~enough
            changes[group] = changed
            yield Flow(group[0], to=changed, tied_with=group[1:])


def only_if(condition: bool, item: Item) -> tuple[Item, ...]:
    """For a port, or a flow, that only some forms of an operation have."""
    return (item,) if condition else ()


def described(operation: RegisterOperation) -> str:
    """The text that a recording keeps."""
    return json.dumps([operation.code, asdict(operation)])


def operation_from(text: str) -> RegisterOperation:
    """Raises ValueError if the text describes none."""
    try:
        code, fields = msgspec.json.decode(text, type=tuple[str, dict[str, Any]])
        if any(isinstance(each, int) and abs(each) > _LARGEST_FIELD for each in fields.values()):
            raise ValueError("a register operation has a field that is too large")
        if code not in REGISTER_OPERATIONS:
            for module in pkgutil.iter_modules([str(Path(__file__).parent)], f"{__package__}."):
                importlib.import_module(module.name)
        return msgspec.convert(fields, REGISTER_OPERATIONS[code])
    except (KeyError, msgspec.MsgspecError) as error:
        raise ValueError(f"there is no such register operation: {error}") from None


@dataclass(frozen=True)
class Skipped(RegisterOperation, code="skipped"):
    """A call that was refused."""
