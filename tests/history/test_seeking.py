"""Seeking to a tick gives the whole machine as the running machine was after that many ticks."""

import zlib
from contextlib import closing
from random import Random

import pytest
from msgspec import structs

from emulator.frontends.program import Program
from emulator.history import recorder
from emulator.history.recording import Recording
from emulator.history.timeline import Timeline
from emulator.machine.settings import Settings
from emulator.running.live import LiveRun
from emulator.running.run import Run
from tests.history.generated import THOROUGH, broken, generate
from tests.support import ROOT, SAMPLES

SEEDS = range(300 if THOROUGH else 12)


def instruction_state(one):
    operands = [(buffer.memory.id, buffer.name, address) for buffer, address in one.operands]
    place = one.site.line, one.iteration, structs.astuple(one.task)
    return one.issued, one.op.title, operands, place, one.ticket, structs.astuple(one.registers)


def core_state(core):
    counters = core.promised, core.completed, core.tickets, core.arrivals
    lines = core.dcache.lines.items()
    return {
        "task": core.task and structs.astuple(core.task),
        "registers": structs.astuple(core.registers),
        "queues": [list(map(instruction_state, queue)) for queue in core.queues],
        "counters": [{key: n for key, n in counter.items() if n} for counter in counters],
        "holders": {key: instruction_state(lock) for key, lock in core.holders.items()},
        "early unlocks": set(core.early_unlocks),
        "dcache": [(m.id, at, bytes(line.data), line.dirty) for (m, at), line in lines],
        "atomic lines": {(m.id, at) for m, at in core.dcache.touched_by_atomics},
    }


def run_and_observe(program, settings, path, share=0.03):
    """Records a run. Returns the running machine's state after some of its ticks."""
    run, random, states = Run(settings), Random(0), {}
    machine = run.machine

    def observe():
        if random.random() < max(share, 4 / machine.tick):
            states[machine.tick] = (
                {index: core_state(core) for index, core in machine.cores.items()},
                {key: zlib.crc32(memory.raw) for key, memory in machine.memories.items()},
            )

    for issue_hooks, execute_hooks in zip(machine.on_issue, machine.on_execute, strict=True):
        issue_hooks.append(lambda _: observe())
        execute_hooks.append(lambda _: machine.after_tick.append(observe))
    with path.open("wb") as file:
        run.record(program.path, file.write)
        result = run.execute(program, passes_output_on=False)
    assert not result.could_not_run, result.message
    return states


def assert_seeks_agree(recording, states):
    timeline, ticks = Timeline(recording), sorted(states)
    assert len(ticks) > 3
    for tick in [*ticks, *reversed(ticks), *Random(1).sample(ticks, len(ticks))]:
        timeline.seek(timeline.position_after(tick))
        cores, memories = states[tick]
        assert timeline.machine.tick == tick
        for index, state in cores.items():
            assert core_state(timeline.core(index)) == state, f"core {index} at tick {tick}"
        for key, checksum in memories.items():
            memory = timeline.memory(key)
            found = zlib.crc32(timeline.read(memory, 0, memory.size))
            assert found == checksum, f"{memory.info} at tick {tick}"
    assert timeline.divergences == []


def written(tmp_path, source):
    (tmp_path / "generated.py").write_text(source)
    return Program(str(tmp_path / "generated.py"), (str(tmp_path / "out.npz"),))


@pytest.fixture
def many_checkpoints(monkeypatch):
    monkeypatch.setattr(recorder, "SEGMENT_TICKS", 40)
    monkeypatch.setattr("emulator.machine.scheduler.TURN", 30)


@pytest.mark.parametrize("seed", SEEDS)
def test_a_replay_seeks_to_the_state_that_ran(seed, tmp_path, many_checkpoints):
    made, path = generate(seed), tmp_path / "run.ascrec"
    source = broken(made.source, seed) if seed % 3 == 2 else made.source
    settings = Settings(
        arch=made.arch,
        seed=seed if seed % 2 else None,
        garbage=0xA5 * (seed % 4 == 1),
        dirty_state=seed % 12 == 5,
    )
    states = run_and_observe(written(tmp_path, source), settings, path, share=0.04)
    with closing(Recording.open(path)) as recording:
        assert_seeks_agree(recording, states)


@pytest.mark.parametrize("seed", range(20 if THOROUGH else 2))
def test_a_live_session_seeks_to_the_state_that_ran(seed, tmp_path):
    made = generate(100 + seed)
    program, settings = written(tmp_path, made.source), Settings(arch=made.arch, seed=seed or None)
    states = run_and_observe(program, settings, tmp_path / "unused.ascrec")
    with closing(LiveRun(program, settings, history_limit=4096)) as live:
        while live.is_running:
            live.advance(lambda: None)
        assert_seeks_agree(live.recording, states)


@pytest.mark.parametrize("ticks", [4, 40])
def test_gathers_seek_to_the_state_that_ran(ticks, tmp_path, monkeypatch):
    monkeypatch.setattr(recorder, "SEGMENT_TICKS", ticks)
    program = Program(str(ROOT / "tests/recordings/programs/indirect.py"))
    states = run_and_observe(program, Settings(), tmp_path / "run.ascrec", 1)
    with closing(Recording.open(tmp_path / "run.ascrec")) as recording:
        assert_seeks_agree(recording, states)


@pytest.mark.parametrize("name", ["mixed_cube_vector", "split_k_matmul", "softmax", "hang"])
def test_the_samples_seek_to_the_state_that_ran(name, tmp_path, many_checkpoints):
    program, path = Program(str(SAMPLES / f"{name}.py")), tmp_path / "run.ascrec"
    states = run_and_observe(program, Settings(seed=1), path, 0.3 if name == "hang" else 0.05)
    with closing(Recording.open(path)) as recording:
        assert_seeks_agree(recording, states)
