"""Time ascdbg's peers on its reference workload: z = x + y, float32, 8 cores.

Each core takes an equal, contiguous run of tiles. A tile is two loads, one add
and one store.

    floor         a plain Python loop doing the four numpy slice operations
    triton        Triton's interpreter (needs triton and a CPU build of torch)
    pallas        JAX Pallas TPU interpret mode with explicit DMAs (needs jax)
    pallas-races  the same with its vector-clock race detector on

    python peers.py floor --tiles 4096 --tile-elements 128     # small tiles
    python peers.py floor --tiles 2048 --tile-elements 8192    # large tiles

Prints one JSON line. `us_per_tile` is the median process CPU time (all threads)
of the timed runs and leaves out imports, compilation and warm-up. The result of
every run is checked. Pallas is slow and its cost per tile can depend on the
number of tiles, so compare figures only at equal `--tiles`; 256 is practical.

By default every peer runs the 8 blocks one after another, which is its fastest
setting. `--pallas-cores 8` has Pallas simulate 8 concurrent cores, one thread
each, as it must to find races between cores.
"""

from __future__ import annotations

import argparse
import json
import os
import platform
import statistics
import time
from collections.abc import Callable
from importlib.metadata import version
from typing import Any

import numpy as np
from numpy.typing import NDArray

CORES = 8
BUFFERS = 2

Vector = NDArray[np.float32]
Run = Callable[[], Vector]
"""Runs the workload once and returns z."""


def prepare_floor(x: Vector, y: Vector, z: Vector, tile: int) -> Run:
    """No queues, synchronisation, history or checks: only the data movement."""
    block = x.size // CORES
    local = np.zeros((CORES, 3, BUFFERS * tile), np.float32)

    def run() -> Vector:
        for core in range(CORES):
            x_local, y_local, z_local = local[core]
            for i, start in enumerate(range(core * block, (core + 1) * block, tile)):
                end = start + tile
                low = i % BUFFERS * tile
                high = low + tile
                x_local[low:high] = x[start:end]
                y_local[low:high] = y[start:end]
                np.add(x_local[low:high], y_local[low:high], out=z_local[low:high])
                z[start:end] = z_local[low:high]
        return z

    return run


def prepare_triton(x: Vector, y: Vector, z: Vector, tile: int) -> Run:
    """One program per core. Triton has no explicit buffers or synchronisation."""
    if tile & (tile - 1):
        raise SystemExit("triton needs --tile-elements to be a power of two")
    os.environ["TRITON_INTERPRET"] = "1"
    import torch
    import triton
    import triton.language as tl

    # The interpreter recompiles the kernel and resolves `tl` among its globals.
    globals()["tl"] = tl
    torch.set_num_threads(1)

    def add(x_ptr: Any, y_ptr: Any, z_ptr: Any, tiles: tl.constexpr, size: tl.constexpr) -> None:
        offsets = tl.program_id(0) * (tiles * size) + tl.arange(0, size)
        for _ in range(tiles):
            total = tl.load(x_ptr + offsets) + tl.load(y_ptr + offsets)
            tl.store(z_ptr + offsets, total)
            offsets += size

    kernel = triton.jit(add)
    tensors = [torch.from_numpy(array) for array in (x, y, z)]

    def run() -> Vector:
        kernel[(CORES,)](*tensors, x.size // tile // CORES, tile)
        return z

    return run


def prepare_pallas(x: Vector, y: Vector, z: Vector, tile: int, *, races: bool, cores: int) -> Run:
    """One grid step per block, with three DMAs and three waits per tile."""
    os.environ["JAX_PLATFORMS"] = "cpu"
    import jax
    from jax.experimental import pallas as pl
    from jax.experimental.pallas import tpu as pltpu

    tiles = x.size // tile // CORES

    def add(x_hbm: Any, y_hbm: Any, z_hbm: Any, *scratch: Any) -> None:
        x_local, y_local, z_local, semaphores = scratch
        first = pl.program_id(0) * tiles

        def step(i: Any, _: None) -> None:
            slot = i % BUFFERS
            span = pl.ds((first + i) * tile, tile)
            load_x = pltpu.async_copy(x_hbm.at[span], x_local.at[slot], semaphores.at[0])
            load_y = pltpu.async_copy(y_hbm.at[span], y_local.at[slot], semaphores.at[1])
            load_x.wait()
            load_y.wait()
            z_local[slot] = x_local[slot] + y_local[slot]
            pltpu.async_copy(z_local.at[slot], z_hbm.at[span], semaphores.at[2]).wait()

        jax.lax.fori_loop(0, tiles, step, None)

    in_hbm = pl.BlockSpec(memory_space=pl.ANY)
    buffer = pltpu.VMEM((BUFFERS, tile), np.float32)
    kernel = jax.jit(
        pl.pallas_call(
            add,
            out_shape=jax.ShapeDtypeStruct(z.shape, z.dtype),
            grid=(CORES,),
            in_specs=[in_hbm, in_hbm],
            out_specs=in_hbm,
            scratch_shapes=[buffer, buffer, buffer, pltpu.SemaphoreType.DMA((3,))],
            compiler_params=pltpu.CompilerParams(dimension_semantics=("parallel",)),
            interpret=pltpu.InterpretParams(detect_races=races, num_cores_or_threads=cores),
        )
    )
    inputs = jax.device_put(x), jax.device_put(y)

    def run() -> Vector:
        return np.asarray(kernel(*inputs), dtype=np.float32)

    return run


PACKAGES = {
    "floor": ("numpy",),
    "triton": ("numpy", "torch", "triton"),
    "pallas": ("numpy", "jax"),
    "pallas-races": ("numpy", "jax"),
}


def measure(peer: str, tiles: int, tile: int, repeats: int, pallas_cores: int) -> dict[str, object]:
    """Warm up once at full size, then time `repeats` verified runs."""
    x, y = np.random.default_rng(0).random((2, tiles * tile), dtype=np.float32)
    z = np.empty_like(x)
    expected = x + y
    if peer == "floor":
        run = prepare_floor(x, y, z, tile)
    elif peer == "triton":
        run = prepare_triton(x, y, z, tile)
    else:
        run = prepare_pallas(x, y, z, tile, races=peer == "pallas-races", cores=pallas_cores)

    def timed() -> tuple[float, float]:
        z.fill(np.nan)
        cpu, wall = time.process_time(), time.perf_counter()
        result = run()
        elapsed = time.process_time() - cpu, time.perf_counter() - wall
        if not np.array_equal(result, expected):
            raise SystemExit(f"{peer} computed a wrong result")
        return elapsed

    timed()
    cpu_times, wall_times = zip(*(timed() for _ in range(repeats)), strict=True)
    scale = 1e6 / tiles
    return {
        "peer": peer,
        "tiles": tiles,
        "tile_elements": tile,
        "concurrent_cores": pallas_cores if peer.startswith("pallas") else 1,
        "repeats": repeats,
        "us_per_tile": round(statistics.median(cpu_times) * scale, 2),
        "best_us_per_tile": round(min(cpu_times) * scale, 2),
        "wall_us_per_tile": round(statistics.median(wall_times) * scale, 2),
        "verified": True,
        "versions": {"python": platform.python_version()} | {p: version(p) for p in PACKAGES[peer]},
    }


def positive(text: str) -> int:
    value = int(text)
    if value < 1:
        raise argparse.ArgumentTypeError("must be at least 1")
    return value


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("peer", choices=PACKAGES)
    parser.add_argument("--tiles", type=positive, default=4096, help="over all cores")
    parser.add_argument("--tile-elements", type=positive, default=128)
    parser.add_argument("--repeats", type=positive, default=3, help="timed runs")
    parser.add_argument("--pallas-cores", type=int, choices=(1, 2, 4, 8), default=1)
    args = parser.parse_args()
    if args.tiles % CORES:
        parser.error(f"--tiles must be a multiple of {CORES}")
    try:
        report = measure(args.peer, args.tiles, args.tile_elements, args.repeats, args.pallas_cores)
    except ModuleNotFoundError as error:
        raise SystemExit(f"{args.peer} needs the package {error.name!r}") from error
    print(json.dumps(report))


if __name__ == "__main__":
    main()
