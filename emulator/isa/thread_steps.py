"""What may lie behind a thread's store, for `why`."""

from __future__ import annotations

from functools import cached_property

import numpy as np

from emulator.machine.dtypes import Array
from emulator.machine.instruction import Access
from emulator.machine.steps import Sources, Steps

_STEP_BITS = 24


class ThreadSteps(Steps):
    """Threads compute natively, so nothing says which loads a store came from. The candidates are
    the thread's loads since it last stored from the same place: those of one round of a loop."""

    @cached_property
    def _keys(self) -> dict[Access, tuple[Array, Array]]:
        """For each touch, sorted keys of a thread and a step, and the element behind each."""
        found = {}
        for access, _ in self.touches:
            keys = np.asarray(access.threads, np.int64) << _STEP_BITS | np.asarray(access.steps)
            order = np.argsort(keys)
            found[access] = keys[order], order
        return found

    def stored_from(self, store: Access, elements: Array) -> Sources:
        thread, step = (int(np.asarray(each)[elements[0]]) for each in (store.threads, store.steps))
        start, end = thread << _STEP_BITS, thread << _STEP_BITS | step
        own = self._keys[store][0]
        earlier = int(own.searchsorted(end)) - 1
        while earlier >= 0 and own[earlier] == end - 1:  # The pieces of one struct.
            earlier, end = earlier - 1, end - 1
        since = max(start, int(own[earlier])) if earlier >= 0 else start
        loads = [(store, elements)] if store.atomic else []
        for access, (keys, order) in self._keys.items():
            if access.atomic or not access.writes:
                low, high = keys.searchsorted((since + 1, end))
                loads += [(access, order[low:high])] if low < high else []
        return Sources(memory=loads)
