"""The interface of a whole KEM, with the adapter that `init` writes, sound and broken."""

import gzip
from functools import partial

import pytest
from hypothesis import given
from hypothesis import strategies as st

from kembench_core.custom.template import adapter_template
from kembench_core.errors import InputError
from kembench_core.jobs.plan import JobSpec, plan_job
from kembench_core.vocabulary.manifest import Sizes
from kembench_core.vocabulary.subjects import OPERATIONS
from kembench_fpga.kem import EXCHANGES, busy_cycles, timed_exchanges
from kembench_fpga.kem_calls import CoreKem
from kembench_fpga.kem_leaks import check_constant_time
from kembench_fpga.link import Outcome, Streams
from support.designs import BENCHES, artifact, catalog_of, figures, run_designs, verdicts
from support.marks import in_ci
from support.own_code import needs_sandbox

NAME = "custom/mine"
example = partial(catalog_of, adapter_template("adapter/kem"))


def run_edited(folder, *edits, **options):
    needs_sandbox()
    (run,) = run_designs(example(folder, *edits), "fpga-sim", NAME, **options)
    return run


def check_named(run, name):
    return next(check for check in run.checks if check.name == name)


def test_the_cycles_are_those_that_the_example_is_known_to_take(tmp_path):
    run = run_edited(tmp_path, checks="all")
    assert (run.status, run.facts.subject) == ("passed", "kem"), run.error
    assert "no warning" in check_named(run, "lint").detail
    assert figures(run, "cycles") == {"keygen": 32, "encaps": 32, "decaps": 32}
    assert figures(run, "total_cycles") == {"keygen": 194, "encaps": 226, "decaps": 161}
    assert "marks as busy" in run.setup["cycles"]
    assert (verdicts(run)["streams"], verdicts(run)["constant-time"]) == ("passed", "passed")

    residue = check_named(run, "residue")  # it clears nothing
    assert (residue.status, residue.advisory) == ("failed", True)
    assert "u_core.first" in [finding.function for finding in residue.findings if finding.judged]


@pytest.mark.parametrize("case", in_ci("unmarked"))
def test_without_marks_only_the_cycles_that_move_a_byte_are_left_out(tmp_path, case):
    run = run_edited(tmp_path, ("impl.toml", "marks_busy = true", ""), UNMARKED)
    assert figures(run, "transfer_cycles") == {"keygen": 96, "encaps": 128, "decaps": 96}
    assert figures(run, "cycles") == {"keygen": 98, "encaps": 98, "decaps": 65}


@pytest.mark.parametrize("case", in_ci("wide"))
def test_wide_streams_carry_short_and_sparse_beats(tmp_path, case):
    wide = (BENCHES / "rtl/wide_adapter.sv").read_text()
    run = run_edited(
        tmp_path,
        ("adapter.sv", "endmodule", f"endmodule\n{wide}"),
        ("impl.toml", 'top = "adapter"', 'top = "wide_adapter"\nstream_bits = 64'),
        ("impl.toml", "KeygenRandom = 32", "KeygenRandom = 35"),
        quick=True,
    )
    assert (run.status, figures(run, "stream_bits")) == ("passed", {None: 64}), run.error
    assert figures(run, "random_bytes")["keygen"] == 35


@given(st.binary(max_size=70), st.sampled_from([8, 16, 32, 64]))
def test_a_packet_holds_its_bytes_at_every_width(data, bits):
    streams = Streams(OPERATIONS, bits, 70)
    packet = streams.packet(0x20, data)
    assert int.from_bytes(packet[1:3], "little") * streams.beat_bytes == len(packet) - 3
    assert streams.kept_bytes(packet[3:]) == data


class TimedLink:
    """A core whose public key is half of its seed. `delay` adds to a key generation's time."""

    def __init__(self, delay):
        self.delay = delay

    def run(self, call, **_):
        if call.operation != "decaps" and not call.draws:
            return Outcome(call, b"", False, 0, 0, 0, 0, 64)
        seed = b"".join(call.draws)
        output = {"keygen": seed, "encaps": seed, "decaps": bytes(32)}[call.operation]
        matrix = 0 if call.operation == "decaps" else (call.given or seed)[0] % 16
        cycles = 100 + matrix + (self.delay(seed) if call.operation == "keygen" else 0)
        return Outcome(call, output, False, cycles, 0, cycles, 0, None)


@pytest.mark.parametrize(
    ("delay", "verdict"),
    [
        (lambda seed: 0, ("passed", False)),
        (lambda seed: seed[1] % 16, ("passed", True)),
        (lambda seed: seed[-1] // 255, ("failed", False)),
    ],
    ids=["public matrix", "retry", "rejection secret"],
)
def test_key_generation_may_vary_only_as_encapsulation_does(delay, verdict):
    sizes = Sizes(public_key=32, secret_key=32, ciphertext=32, shared_secret=32)
    kem = CoreKem(TimedLink(delay), sizes)
    check = check_constant_time(kem, "core", timed_exchanges(kem, EXCHANGES), seed=1)
    assert (check.status, check.partial) == verdict, check.detail


class RememberingLink:
    """A core that takes 100 cycles to expand a key, and keeps the last one."""

    def __init__(self):
        self.key = None

    def run(self, call, **_):
        if call.operation != "decaps" and not call.draws:
            return Outcome(call, b"", False, 0, 0, 0, 0, 32)
        key, before = call.given[:32] or call.draws[0], self.key
        self.key, cycles = key, 1 if key == before else 100
        return Outcome(
            call, key * (1 if call.operation == "decaps" else 2), False, cycles, 0, cycles, 0, None
        )


def test_a_core_that_keeps_the_last_key_pays_for_each():
    sizes = Sizes(public_key=32, secret_key=32, ciphertext=32, shared_secret=32)
    timed = timed_exchanges(CoreKem(link := RememberingLink(), sizes), EXCHANGES)
    for operation in OPERATIONS:
        outcomes = [one.outcomes[operation] for one in timed]
        assert {one.total for one in outcomes} == {100}
        assert [busy_cycles(link, outcomes, bit) for bit in (0, 1)] == [100, 100]


UNMARKED = (
    "adapter.sv",
    "out_tuser_o,\n  output logic        busy_o\n);",
    "out_tuser_o\n);logic busy_o;",
)
FAULTS = {
    "withdraws": (
        "if (out_tready_i) state_q <= out_tlast_o ?",
        "state_q <= out_tready_i && out_tlast_o ?",
    ),
    "ignores gaps": ("= in_tvalid_i && in_tready_o ||", "= in_tready_o ||"),
    "short": ("output_bytes - 1'b1", "output_bytes - 16'd2"),
    "endless": ("address_q == output_bytes - 1'b1", "1'b0"),
    "hangs": ("if (done) state_q", "if (done && op_q != Decaps) state_q"),
    "leaves input": ("in_tvalid_i && in_tlast_i", "in_tvalid_i && address_q == 31"),
    "greedy": ("16'(KeygenRandom) :", "16'd5000 :"),
    "refuses": ("out_tuser_o     = 1'b0", "out_tuser_o = op_q == Encaps"),
}
COMPLAINTS = {
    "withdraws": "streams check failed. In keygen, the core changed or withdrew what it offered",
    "ignores gaps": "streams check failed. Repeated after other operations, and with gaps",
    "short": "In keygen, the core gave 63 bytes, not 64.",
    "endless": "gave more bytes than any result has",
    "hangs": "In decaps, the core did not end in 4,194,304 cycles. Data moved in 64 of them",
    "leaves input": "In decaps, the core ended before it had taken all of its input",
    "greedy": "asked for 5,000 random bytes in draw 1",
    "refuses": "`out_tuser_o` of encaps returned 1",
}


@pytest.mark.parametrize(
    "fault", ["ignores gaps", *in_ci(*sorted(FAULTS.keys() - {"ignores gaps"}))]
)
def test_a_fault_of_the_streams_is_named(tmp_path, fault):
    run = run_edited(tmp_path, ("adapter.sv", *FAULTS[fault]))
    assert (run.status, run.measurements) == ("failed", [])
    assert COMPLAINTS[fault] in run.error
    if fault == "withdraws":
        assert b"out_tvalid_o" in gzip.decompress(artifact(run, "fault.vcd.gz"))


@pytest.mark.parametrize("case", in_ci("secret"))
def test_a_time_that_depends_on_a_secret_fails(tmp_path, case):
    slower = "done = running && at == 31 && (mode != 2 || !first[0][0] || again);"
    again = (
        "logic running, again; always_ff @(posedge clk) again <= running && (again || at == 31);"
    )
    run = run_edited(
        tmp_path,
        ("example_core.sv", "done = running && at == 31;", slower),
        ("example_core.sv", "logic running;", again),
        ("example_core.sv", "if (running) begin", "if (running && !again) begin"),
        checks="all",
    )
    assert "The constant-time check failed" in run.error
    assert "(32 cycles apart) in adapter, during decaps" in run.error


def test_a_design_can_name_a_set_of_the_catalog(tmp_path):
    catalog = example(tmp_path, ("impl.toml", "sets.example = {", "sets.saber = {"))
    plan = plan_job(JobSpec(implementations=[NAME], targets=["fpga-sim"]), catalog)
    assert plan.runs[0].implementation.parameters.sizes.public_key == 992
    with pytest.raises(InputError, match=r"Unknown set 'sabre'"):
        example(tmp_path, ("impl.toml", "sets.example = {", "sets.sabre = {"))
