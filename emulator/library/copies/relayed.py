"""UB to L1 on dav-2201, which has no such path: the vendor's library sends the data through GM, and
has the cube core that serves Matmul fetch it. Here it is one copy, ahead of any later request."""

from __future__ import annotations

from emulator.isa.sync import AUTO_FLAG
from emulator.library.issuer import Issuer
from emulator.library.kernel import Kernel
from emulator.library.sync import order
from emulator.machine.profiles import Pipe


class Relay:
    def __init__(self, kernel: Kernel) -> None:
        self.is_served = False


def relayed_pipe(kernel: Issuer) -> Pipe:
    kernel.with_kernel(_check_served)
    order(kernel, Pipe.V, Pipe.MTE3, AUTO_FLAG)
    return Pipe.MTE3


def _check_served(kernel: Kernel) -> None:
    if not kernel.part(Relay).is_served:
        kernel.report(
            "not-on-arch",
            f"{kernel.profile.name} copies from UB to L1 only after a Matmul has been registered",
            help="register the Matmul first, or copy to GM and let the cube core load from there",
        )
