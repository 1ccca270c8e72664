"""Which reruns to make, and what it means when two of them differ."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import count, cycle, islice

from msgspec import structs

from emulator.running.exploring.trials import Trial, Variation

GARBAGE = (0xFF, 0x7B, 0xFB)
"""As floats: NaN, huge and hugely negative. A max or a min hides at most two of them."""

EVIDENCE = {
    "race": ("race", "dcache-stale", "dcache-lost-write"),
    "hang": ("deadlock",),
    "uninitialised": ("uninit-read",),
    "inherited-state": ("state-inherited",),
    "schedule": (),
    "arrival-order": (),
    "atomic-order": ("atomic-order",),
}
"""Each cause, the gravest first, with the codes of the findings that point at it."""


@dataclass
class Result:
    variation: Variation
    trial: Trial
    outcome: tuple[str, frozenset[tuple[int, bytes]]]
    """The ending and, if the launch ends, the digest of each allocation that it changed."""


@dataclass
class Difference:
    """Two runs that were given one thing differently, and gave different results."""

    cause: str
    runs: tuple[Result, Result]
    memories: set[int]
    """The allocations that this cause was seen to change."""


def plan(runs: int, own_seed: int | None, inherits: bool) -> list[Variation]:
    """First each kind of change by itself, so that a difference has one cause."""
    seeds = count((own_seed or 0) + 1)

    def variations() -> Iterator[Variation]:
        yield Variation()
        yield Variation(next(seeds))
        yield Variation(garbage=GARBAGE[0])
        yield Variation(registers="clean") if inherits else Variation(next(seeds))
        yield Variation(registers="dirty")
        for garbage in GARBAGE[1:]:
            yield Variation(next(seeds))
            yield Variation(garbage=garbage)
        # Zeros can hide a race: a read that comes too early may see the right value.
        for filling in cycle((None, GARBAGE[0], None, GARBAGE[1])):
            yield Variation(next(seeds), filling)

    return list(islice(variations(), runs))


def differences(results: Sequence[Result]) -> list[Difference]:
    """One for each cause, the gravest first."""
    by_variation = {result.variation: result for result in results}
    found: dict[str, Difference] = {}
    for result in results:
        is_reordered = result.variation.seed is not None
        plain = structs.replace(result.variation, seed=None) if is_reordered else Variation()
        other = by_variation[plain]
        if other.outcome != result.outcome:
            both_end = other.trial.ending == result.trial.ending == "ends"
            memories = {key for key, _ in other.outcome[1] ^ result.outcome[1] if both_end}
            cause = _cause(other.trial, result.trial, result.variation, memories)
            known = found.setdefault(cause, Difference(cause, (other, result), set()))
            known.memories |= memories
            if is_reordered and known.runs[1].variation.seed is None:
                known.runs = other, result  # Two schedules show a race best.
    return [found[cause] for cause in EVIDENCE if cause in found]


def _cause(one: Trial, other: Trial, variation: Variation, memories: set[int]) -> str:
    findings = [*one.findings, *other.findings]
    races = any(f.code in EVIDENCE["race"] and f.severity == "error" for f in findings)
    codes = {finding.code for finding in findings}
    if variation.registers:
        return "inherited-state"
    if variation.seed is None:
        # A read that overtakes its write sees garbage too.
        return "race" if races and "uninit-read" not in codes else "uninitialised"
    if (one.ending == "hangs") != (other.ending == "hangs"):
        return "hang"
    if races:
        return "race"
    if "uninit-read" in codes and variation.garbage is not None:
        return "uninitialised"
    if one.ending != other.ending:
        return "schedule"
    if "atomic-order" in codes and (memories <= one.summed or not one.uses_scalar_atomics):
        return "atomic-order"
    return "arrival-order" if one.uses_scalar_atomics else "schedule"
