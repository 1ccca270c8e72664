"""Synchronisation between cores: by hardware signals, and by polling GM."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import Literal, cast

from msgspec import structs

from emulator.isa.sync import AUTO_FLAG, CrossCoreOperation, CrossCoreSet, CrossCoreWait
from emulator.library import scalar
from emulator.library.copies.moves import move
from emulator.library.enums import PIPES, PipeID, pipe_name
from emulator.library.kernel import BARRIER_ALL, Kernel
from emulator.library.refusals import NotOnArch
from emulator.library.structure import Structure
from emulator.library.sync import FlagMisuse, order
from emulator.library.tensor import Tensor
from emulator.machine.dtypes import INT32
from emulator.machine.loops import Loop
from emulator.machine.profiles import BLOCK, DAV_3510, Pipe
from emulator.machine.sites import Call, Site

Mode = Literal[0, 1, 2, 4]

SYNC_ALL_IDS = range(11, 15)
SYNC_ALL_IDS_IN_MODE_4 = 12, 13
WORDS = BLOCK // INT32.size


class _Usage:
    """Whether a kernel mixes SyncAll with hand-picked ids from the range it uses."""

    def __init__(self, kernel: Kernel) -> None:
        self.sync_all = self.high_ids = False


def _warn_if_shared(kernel: Kernel) -> None:
    usage = kernel.part(_Usage)
    if usage.sync_all and usage.high_ids:
        kernel.assume("cross-core ids 11 to 14 are used beside SyncAll, which takes them too")


def _checked(kernel: Kernel, flag_id: int, mode: int, pipe: int) -> tuple[Pipe, Mode, int]:
    if mode not in (0, 1, 2, 4):
        raise FlagMisuse(f"there is no cross-core mode {mode}", "use 0, 1, 2 or 4")
    if mode == 4 and kernel.profile is not DAV_3510:
        raise NotOnArch(f"cross-core mode 4 does not exist on {kernel.profile.name}")
    if pipe not in PIPES:
        raise FlagMisuse(f"a cross-core flag cannot be used on {pipe_name(pipe)}", "name one pipe")
    ids = 32 if mode == 4 and kernel.is_cube else 16
    if not 0 <= flag_id < ids:
        kernel.report("flag-misuse", f"cross-core id {flag_id} is out of range 0 to {ids - 1}")
    if (flag_id % 16 in SYNC_ALL_IDS_IN_MODE_4) if mode == 4 else flag_id in SYNC_ALL_IDS:
        kernel.part(_Usage).high_ids = True
        _warn_if_shared(kernel)
    return PIPES[pipe], cast(Mode, mode), flag_id % ids


def _issue(
    kernel: Kernel, kind: type[CrossCoreOperation], on: Pipe, mode: Mode, number: int
) -> None:
    """dav-3510's library leaves out a call on a pipe that this kind of core lacks. Anywhere else,
    such a pipe has no work to wait for."""
    if on in kernel.core.pipes:
        kernel.issue(kind(on, mode, number))
    elif kernel.profile is not DAV_3510 or kernel.call.site.raw:
        kernel.issue(kind(Pipe.S, mode, number))


def cross_core_set_flag(kernel: Kernel, flag_id: int, mode_id: int, pipe: int) -> None:
    on, mode, number = _checked(kernel, flag_id, mode_id, pipe)
    if on is Pipe.S and mode != 4:
        kernel.report("flag-misuse", f"mode {mode} cannot set a cross-core flag from PIPE_S")
    if mode and not kernel.context.has_both_kinds:
        kernel.report(
            "flag-misuse",
            f"cross-core mode {mode} works within a block of cube and vector cores, "
            "and this kernel has only one kind",
            help="declare the kernel `__mix__(1, 2)`, which is KERNEL_TYPE_MIX_AIC_1_2",
        )
    elif not kernel.launch.mixed:
        kernel.assume("a cross-core flag is used in a kernel that is not declared mixed")
    _issue(kernel, CrossCoreSet, on, mode, number)


def cross_core_wait_flag(
    kernel: Kernel, flag_id: int, mode_id: int = 0, pipe: int = PipeID.PIPE_S
) -> None:
    holds_one_pipe = kernel.profile is DAV_3510
    on, mode, number = _checked(kernel, flag_id, mode_id, pipe if holds_one_pipe else 0)
    _issue(kernel, CrossCoreWait, on, mode, number)


class SyncAllConfig(Structure):
    trigger_pipe: int = PipeID.PIPE_ALL
    wait_pipe: int = PipeID.PIPE_ALL


def sync_all(kernel: Kernel, is_aiv_only: bool = True) -> None:
    kernel.part(_Usage).sync_all = True
    _warn_if_shared(kernel)
    if not kernel.launch.mixed:
        kernel.assume("SyncAll is called from a kernel that is not declared mixed")
    newer = kernel.profile is DAV_3510
    if newer and is_aiv_only and kernel.is_cube:
        return
    kernel.issue(BARRIER_ALL)

    def signal(mode: Mode, number: int) -> None:
        kernel.issue(CrossCoreSet(Pipe.S, mode, number))

    def wait(mode: Mode, number: int) -> None:
        kernel.issue(CrossCoreWait(Pipe.S, mode, number))

    # dav-3510 joins a cube core with each of two vector cores by itself.
    in_block: Mode = 4 if newer and kernel.launch.vectors == 2 else 2
    partners = (0, 16) if in_block == 4 else (0,)
    if is_aiv_only:  # Before dav-3510, cube cores that call it wait for each other too.
        signal(0, 14)
        wait(0, 14)
    elif kernel.is_cube:
        for partner in partners:
            wait(in_block, 12 + partner)
        signal(0, 11)
        wait(0, 11)
        for partner in partners:
            signal(in_block, 13 + partner)
    else:
        signal(in_block, 12)
        wait(in_block, 13)


@cache
def _polling(site: Site) -> Site:
    return structs.replace(site, polls=True, raw=True, id=Site("", 0).id)


@contextmanager
def polling(kernel: Kernel) -> Iterator[None]:
    """The reads of GM in this block wait for another core's writes."""
    call = kernel.call
    kernel.call = Call(_polling(call.site))
    kernel.call.count = call.count
    yield
    kernel.call = call


@contextmanager
def between_barriers(kernel: Kernel) -> Iterator[None]:
    with polling(kernel):
        kernel.issue(BARRIER_ALL)
        yield
        kernel.issue(BARRIER_ALL)


def poll(
    kernel: Kernel, gm: Tensor, ub: Tensor, slots: int, done: Callable[[list[int]], bool]
) -> list[int]:
    """Copy 32-byte slots into UB until their first words satisfy `done`."""
    loop = Loop()
    while True:
        move(kernel, ub, gm, (slots * WORDS,))
        order(kernel, Pipe.MTE2, Pipe.S, AUTO_FLAG)
        words = [scalar.load(kernel, ub, slot * WORDS) for slot in range(slots)]
        order(kernel, Pipe.S, Pipe.MTE2, AUTO_FLAG)
        if done(words):
            return words
        kernel.went_round(loop, None)


def publish(kernel: Kernel, gm: Tensor, ub: Tensor, value: int) -> None:
    scalar.store(kernel, ub, 0, value)
    order(kernel, Pipe.S, Pipe.MTE3, AUTO_FLAG)
    move(kernel, gm, ub, (WORDS,))
    kernel.issue(BARRIER_ALL)


def sync_all_in_software(
    kernel: Kernel, gm_workspace: Tensor, ub_workspace: Tensor, used_cores: int, is_aiv_only: bool
) -> None:
    """With `is_aiv_only` a slot is a block's, even if the block has two vector cores."""
    if kernel.is_cube:
        return
    gm, ub = gm_workspace.at(dtype=INT32), ub_workspace.at(dtype=INT32)
    launch = kernel.launch
    if is_aiv_only and kernel.task.sub_block:
        kernel.report(
            "race",
            "with `isAIVOnly`, this vector core has the slot of its block's first, "
            "so the two do not wait for each other",
            help="where a block has two vector cores, pass false for `isAIVOnly`",
            severity="warning",
        )
    own = gm.at((kernel.task.block if is_aiv_only else kernel.block_index) * WORDS)
    with between_barriers(kernel):
        count = poll(kernel, own, ub, 1, lambda words: True)[0] + 1
        publish(kernel, own, ub, count)
        cores = used_cores or launch.blocks * (1 if is_aiv_only else launch.vectors)
        poll(kernel, gm, ub, cores, lambda words: min(words) >= count)


def flip_slot(
    kernel: Kernel,
    gm_workspace: Tensor,
    ub_workspace: Tensor,
    block_idx: int,
    event_id: int,
    to: int,
    is_aiv_only: bool,
) -> None:
    """IBSet flips a block's slot to 1, and IBWait back to 0."""
    if not kernel.is_cube:
        gm, ub = gm_workspace.at(dtype=INT32), ub_workspace.at(dtype=INT32)
        slots = kernel.launch.blocks * (1 if is_aiv_only else 2)
        slot = gm.at((slots * event_id + block_idx) * WORDS)
        with between_barriers(kernel):
            poll(kernel, slot, ub, 1, lambda words: words[0] == 1 - to)
            publish(kernel, slot, ub, to)
