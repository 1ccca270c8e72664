"""Flags and barriers within one core."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache

from emulator.isa.sync import FLAG_IDS, DataBarrier, FlagOperation, PipeBarrier, SetFlag, WaitFlag
from emulator.library.enums import EVENT_PIPES, PIPES, MemDsbT, PipeID, pipe_name
from emulator.library.issuer import Issuer
from emulator.library.kernel import BARRIER_ALL
from emulator.library.refusals import BadArgument, Refusal
from emulator.machine.profiles import DAV_3510, VECTOR_PIPES, Pipe, Profile

_CUBE_PAIRS_WITH_S = {
    (Pipe.S, Pipe.MTE2),
    (Pipe.MTE2, Pipe.S),
    (Pipe.S, Pipe.MTE3),
    (Pipe.MTE3, Pipe.S),
    (Pipe.FIX, Pipe.S),
    (Pipe.M, Pipe.S),
}


class FlagMisuse(Refusal):
    code = "flag-misuse"


set_of = cache(SetFlag)
wait_of = cache(WaitFlag)
barrier_of = cache(PipeBarrier)


def _is_legal(profile: Profile, is_cube: bool, source: Pipe, target: Pipe) -> bool:
    pipes = profile.cube_pipes if is_cube else VECTOR_PIPES
    if source is target or source not in pipes or target not in pipes:
        return False
    if not is_cube or profile is DAV_3510:
        return True
    if Pipe.S in (source, target):
        return (source, target) in _CUBE_PAIRS_WITH_S
    return {source, target} != {Pipe.M, Pipe.MTE3}


def _flag(
    kind: Callable[[Pipe, Pipe, int], FlagOperation],
    profile: Profile,
    is_cube: bool,
    pair: tuple[Pipe, Pipe],
    number: int,
) -> FlagOperation | PipeBarrier | None:
    """None for an event that only the other kind of core has."""
    source, target = pair
    if not 0 <= number < FLAG_IDS:
        raise FlagMisuse(f"flag id {number} is out of range", f"ids run from 0 to {FLAG_IDS - 1}")
    if _is_legal(profile, is_cube, source, target):
        return kind(source, target, number)
    if pair == ((Pipe.FIX, Pipe.FIX) if is_cube else (Pipe.V, Pipe.V)):
        return PipeBarrier(source) if kind is SetFlag else None
    if _is_legal(profile, not is_cube, source, target) or pair in [(Pipe.V,) * 2, (Pipe.FIX,) * 2]:
        return None
    raise FlagMisuse(
        f"no core of {profile.name} has a flag from {source.name} to {target.name}",
        "a flag joins two different pipes of one core; within one pipe, use a barrier",
    )


def set_flag(kernel: Issuer, event: int, event_id: int = 0) -> None:
    op = _flag(SetFlag, kernel.profile, kernel.is_cube, EVENT_PIPES[event], event_id)
    if op and not kernel.knows("ignores_user_sync"):
        kernel.issue(op)


def wait_flag(kernel: Issuer, event: int, event_id: int = 0) -> None:
    op = _flag(WaitFlag, kernel.profile, kernel.is_cube, EVENT_PIPES[event], event_id)
    if op and not kernel.knows("ignores_user_sync"):
        kernel.issue(op)


def flag_between(
    kernel: Issuer, pipe: int, tpipe: int, id: int, kind: Callable[[Pipe, Pipe, int], FlagOperation]
) -> None:
    """A set or a wait whose pipes are named one by one, as in the C API."""
    source, target = pipe, tpipe
    if source not in PIPES or target not in PIPES or source == target:
        raise FlagMisuse(
            f"there is no flag from {pipe_name(source)} to {pipe_name(target)}",
            "name two different pipes; to wait for one pipe or for all, use a barrier",
        )
    pair = PIPES[source], PIPES[target]
    if op := _flag(kind, kernel.profile, kernel.is_cube, pair, id):
        kernel.issue(op)
    elif not kernel.context.is_mixed:
        core = "cube" if kernel.is_cube else "vector"
        raise FlagMisuse(f"a {core} core has no flag from {pair[0].name} to {pair[1].name}")


def order(kernel: Issuer, source: Pipe, target: Pipe, event_id: int) -> None:
    """A set followed at once by its wait, for the library's own use."""
    kernel.issue(set_of(source, target, event_id))
    kernel.issue(wait_of(source, target, event_id))


def pipe_barrier(kernel: Issuer, pipe: int) -> None:
    if kernel.knows("ignores_user_sync"):
        return
    if pipe == PipeID.PIPE_ALL:
        kernel.issue(BARRIER_ALL)
    elif pipe == PipeID.PIPE_S or pipe not in PIPES:
        raise BadArgument(
            f"there is no barrier for {pipe_name(pipe)}",
            "the scalar unit's own accesses are awaited with a data sync barrier",
        )
    elif PIPES[pipe] in kernel.context.pipes:
        kernel.issue(barrier_of(PIPES[pipe]))


def data_sync_barrier(kernel: Issuer, arg0: int) -> None:
    scopes = {MemDsbT.ALL: DataBarrier("ALL"), MemDsbT.DDR: DataBarrier("DDR")}
    scopes[MemDsbT.UB] = DataBarrier("UB")
    if arg0 not in scopes:
        raise BadArgument("this kind of data sync barrier is reserved", "use ALL, DDR or UB")
    kernel.issue(scopes[MemDsbT(arg0)])
