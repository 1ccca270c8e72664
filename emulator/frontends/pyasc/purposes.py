"""Gives a running read the site that says what it is for. One line of a helper may poll for one
caller and not for another, so the calls that led to it count."""

from __future__ import annotations

from collections.abc import Hashable
from functools import cache, lru_cache
from types import CodeType, FrameType
from weakref import WeakKeyDictionary

from msgspec import structs

from emulator.frontends.dataflow.graph import Path
from emulator.frontends.dataflow.purposes import Purpose, purposes, site_fields
from emulator.frontends.pyasc.lowering import Lowering, function_behind
from emulator.frontends.pyasc.sources import (
    Definition,
    definition_of,
    use_of,
    users_frames,
)
from emulator.library.kernel import Kernel
from emulator.machine.machine import Machine
from emulator.machine.sites import Site

Ways = list[tuple[Path, Purpose]]


class _Judgement:
    """Of one function, with the helpers that it calls."""

    def __init__(self, definition: Definition, frame: FrameType) -> None:
        lowering = Lowering(definition, {**frame.f_globals, **frame.f_locals}, frame.f_locals)
        self.covered = lowering.inlined
        self.ways: dict[Hashable, Ways] = {}
        """By the read."""
        for path, purpose in purposes(lowering.graph).items():
            self.ways.setdefault(path[-1], []).append((path, purpose))


@lru_cache(maxsize=256)
def _judgements(definition: Definition, callees: tuple[CodeType, ...]) -> list[_Judgement]:
    """Holds the judgement of a function that was given these functions, once there is one."""
    return []


class Purposes:
    """Those of one launch."""

    def __init__(self, launch: int) -> None:
        self.launch = launch
        self._seen: set[CodeType] = set()
        self._covered: set[Definition] = set()
        self._ways: dict[Hashable, Ways] = {}

    def refine(self, site: Site, frame: FrameType) -> Site:
        """The site for a call that comes by this way."""
        frames = list(users_frames(frame))
        for each in reversed(frames):
            if each.f_code not in self._seen:
                self._seen.add(each.f_code)
                self._judge(each)
        ways = self._ways.get(use := use_of(frame, site.api), [])
        calls = {use, *(use_of(each, "") for each in frames[1:] if ways)}
        taken = [purpose for path, purpose in ways if calls.issuperset(path)]
        return _twin(site, min(taken)) if taken else site

    def _judge(self, frame: FrameType) -> None:
        definition = definition_of(frame.f_code)
        if definition is None or definition in self._covered:
            return
        given = map(function_behind, frame.f_locals.values())
        codes = tuple(function.__code__ for function in given if function)
        if not (known := _judgements(definition, codes)):
            known.append(_Judgement(definition, frame))
        self._covered |= known[0].covered
        for read, ways in known[0].ways.items():
            self._ways.setdefault(read, []).extend(ways)


_latest = WeakKeyDictionary[Machine, Purposes]()


def purposes_of(kernel: Kernel) -> Purposes:
    """The blocks of a launch share them."""
    machine = kernel.machine
    if machine not in _latest or _latest[machine].launch != machine.launches:
        _latest[machine] = Purposes(machine.launches)
    return _latest[machine]


@cache
def _twin(site: Site, purpose: Purpose) -> Site:
    return structs.replace(site, id=Site("", 0).id, **site_fields(purpose))
