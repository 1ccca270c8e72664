import numpy as np

from tests.support import batch


def test_the_hosts_sizes_and_a_softmax_that_takes_its_shape_from_the_tensor(check):
    outcome = check("high_level.asc", arch="dav-2201")
    assert outcome.codes == []
    # A row of the softmax needs a block, its 32 columns and 64 more floats; tanh keeps 4 copies.
    sizes = [4 * 4 * (8 + 32 + 64), 32, 1, 4 * 128 * 2, 4 * 256]
    assert outcome.output.splitlines()[0].split() == list(map(str, sizes))
    powers = np.exp(np.arange(96).reshape(4, 24) % 7)
    expected = np.pad(powers / powers.sum(1, keepdims=True), ((0, 0), (0, 8)))
    np.testing.assert_allclose(outcome.numbers, expected.ravel(), atol=1e-7)


def test_the_debugger_stops_at_the_call_and_why_finds_its_row(programs):
    commands = "break SoftMax", "continue", "goto end", "why y[70]"
    answers = batch(programs / "high_level.asc", *commands, options=("--arch", "dav-2201")).lines
    stop, why = answers[1]["text"], answers[3]["text"]
    assert "softmax 4 × 32" in stop and "// the softmax" in stop
    assert "← scores[64:96]" in why and why.splitlines()[-1].split()[0] == "x[48:72]"


def test_a_temporary_buffer_without_memory(check_text, programs):
    text = (programs / "high_level.asc").read_text("utf-8")
    text = text.replace("scores, work, tiling", "scores, LocalTensor<uint8_t>(), tiling")
    (finding,) = check_text(text, arch="dav-2201").faults
    assert finding.code == "out-of-bounds" and "temporary buffer has 0" in finding.message
