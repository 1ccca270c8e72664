"""Copies into L1 that a vector core has no path for: from GM, and on dav-2201 from UB. The vendor's
library has the cube core that serves Matmul make them. Here each is one copy on MTE3, ahead of any
later request."""

from __future__ import annotations

from emulator.isa.sync import AUTO_FLAG
from emulator.library.issuer import Issuer
from emulator.library.sync import order
from emulator.machine.profiles import Pipe


def relayed_pipe(kernel: Issuer) -> Pipe:
    if not kernel.knows("has_cube_service"):
        kernel.report(
            "not-on-arch",
            f"{kernel.profile.name} copies from UB to L1 only after a Matmul has been registered",
            help="register the Matmul first, or copy to GM and let the cube core load from there",
        )
    order(kernel, Pipe.V, Pipe.MTE3, AUTO_FLAG)
    return Pipe.MTE3
