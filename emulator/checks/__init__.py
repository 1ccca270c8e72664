"""Observers that turn the machine's events into findings, one file per kind of fault."""

from emulator.checks.array_cache import ArrayCache
from emulator.checks.bounds import Bounds
from emulator.checks.coherence import Coherence
from emulator.checks.deadlock import Deadlock
from emulator.checks.debug_order import DebugOrder
from emulator.checks.definedness import Definedness
from emulator.checks.flags import Flags
from emulator.checks.mutexes import Mutexes
from emulator.checks.ordering import Ordering
from emulator.checks.overlaps import Overlaps
from emulator.checks.products import SmallProducts
from emulator.checks.race_advice import Advice
from emulator.checks.race_reports import RaceReports
from emulator.checks.races import Races
from emulator.checks.served_races import ServedRaces
from emulator.checks.shadow import Shadows
from emulator.checks.shared_signals import SharedSignals
from emulator.checks.state import State
from emulator.checks.stream_deadlock import StreamDeadlock
from emulator.checks.stream_races import StreamRaces
from emulator.machine.machine import Machine


def watch(machine: Machine) -> None:
    """Attach every check. Those that need an instruction's clock come after `Races`."""
    ordering, flags, mutexes = Ordering(machine), Flags(machine), Mutexes(machine)
    shadows, debug_order = Shadows(), DebugOrder(machine, ordering)
    advice = Advice(machine, flags, mutexes, shadows, debug_order)
    reports = RaceReports(machine, advice)
    bounds, races = Bounds(machine), Races(machine, ordering, reports, shadows, debug_order)
    stream_races, coherence = StreamRaces(machine, shadows), Coherence(machine, races)

    def watch_threads() -> None:
        from emulator.checks.threads import Others, ThreadChecks

        ThreadChecks(machine, Others(ordering, races, reports, coherence, stream_races))

    machine.watch_threads = watch_threads
    machine.observers += [
        ordering,
        debug_order,
        flags,
        bounds,
        stream_races,
        StreamDeadlock(machine, races),
        races,
        SharedSignals(machine, advice, debug_order),
        ServedRaces(machine),
        coherence,
        definedness := Definedness(machine),
        mutexes,
        state := State(machine),
        Overlaps(machine),
        SmallProducts(machine),
        ArrayCache(machine, shadows),
        Deadlock(machine, flags, races),
    ]

    def watch_registers() -> None:
        """Most programs have no register function, and pay nothing."""
        from emulator.checks.registers.reports import RegisterFaults

        RegisterFaults(machine, definedness, state)
        machine.watch_registers = lambda: None

    machine.watch_registers = watch_registers
