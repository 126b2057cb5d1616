"""A whole KEM: its checks and its cycles, over a link to a simulator or to a board."""

from itertools import product

from kembench_core.checking.drbg import Drbg
from kembench_core.checking.edge_cases import check_edge_cases
from kembench_core.checking.kem import OPERATIONS, KemFault
from kembench_core.checking.kem_checks import QUICK_COUNTS
from kembench_core.checking.key_checks import check_keys
from kembench_core.errors import Unsupported
from kembench_core.schemes.catalog import Implementation
from kembench_core.vocabulary.results import Finding, ModuleUsage
from kembench_fpga.bench import Bench
from kembench_fpga.kem_calls import CoreKem, Exchange
from kembench_fpga.kem_leaks import check_constant_time, check_residue
from kembench_fpga.link import FIRST_ACTIVITY, LONGEST_PACKET, Link, Outcome, Streams
from kembench_fpga.verilator import build_simulator

EXCHANGES, _THROTTLED = 15, 2
_LONGEST_RECOVERY = 1 << 16


def streams(implementation: Implementation) -> Streams:
    assert implementation.design
    sizes = implementation.parameters.sizes
    longest = max(sizes.public_key, sizes.ciphertext) + max(sizes.secret_key, sizes.shared_secret)
    if longest > LONGEST_PACKET:
        raise Unsupported(f"The host interface moves at most {LONGEST_PACKET:,} bytes at a time.")
    return Streams(OPERATIONS, implementation.design.stream_bits, longest)


def examine(bench: Bench, link: Link) -> list[Outcome]:
    run, project, flow = bench.run, bench.project, bench.flow
    design, control, seed = project.design, flow.control, run.build_seed
    run.note_setup()
    kem = CoreKem(link, run.request.implementation.parameters.sizes)
    with control.threads() as pool:
        if run.gets_all_checks:  # `residue` will find it in the cache, or meet its error again
            pool.submit(build_simulator, project, flow.silent, "state")
        run.check_kem(kem, project.sources, seed, control)
    control.progress(0.8, "counting cycles")
    timed = timed_exchanges(kem, QUICK_COUNTS if run.request.quick else EXCHANGES)
    bench.check("streams", lambda: _check_streams(link, timed, design.marks_busy))
    _add_figures(bench, link, timed)

    def locate(what: str, operation: str, addresses: object) -> Finding:
        return Finding(what=what, function=design.top, operation=operation)

    implementation = run.request.implementation  # which the checks have recognised by now
    makers = {
        "edge-cases": lambda: check_edge_cases(kem, implementation),
        "constant-time": lambda: check_constant_time(kem, design.top, timed, seed),
        "key-checks": lambda: check_keys(kem, implementation, locate, seed),
        "residue": lambda: check_residue(project, timed, flow),
    }
    run.check_further(makers, control)
    return list(timed[0].outcomes.values())


def timed_exchanges(kem: CoreKem, count: int) -> list[Exchange]:
    """Their inputs are the same in every job, so that the figures repeat."""
    random = Drbg("kembench cycles of a KEM core")
    exchanges = [kem.exchange(random) for _ in range(count)]
    # A core may keep what it has derived from a key, so all other keys come in between.
    for operation, one in product(OPERATIONS, exchanges):
        one.outcomes[operation] = kem.link.run(one.outcomes[operation].call)
    return exchanges


def _check_streams(link: Link, timed: list[Exchange], marks_busy: bool) -> str:
    """Repeat calls back to back with gaps in every stream, where a reset came between some."""
    outcomes = [outcome for one in timed[:_THROTTLED] for outcome in one.outcomes.values()]
    for first in (*outcomes, *reversed(outcomes)):
        if link.run(first.call, throttled=True).output != first.output:
            raise KemFault(
                f"Repeated after other operations, and with gaps in its streams, "
                f"{first.call.operation} gave another result."
            )
        if marks_busy and not first.watched:
            raise KemFault(f"`busy_o` was never high in {first.call.operation}.")
    return (
        f"{2 * len(outcomes)} operations gave the same results with gaps and back-pressure on "
        "every stream, and kept to the handshake."
    )


def busy_cycles(link: Link, outcomes: list[Outcome], bit: int) -> int:
    """Count the cycles in which a bit of `activity_o` is high, on an input with the median time."""
    ranked = sorted(outcomes, key=lambda one: one.total)
    link.run(ranked[0].call)  # so that the core has another key
    return link.run(ranked[len(ranked) // 2].call, watch=FIRST_ACTIVITY + bit).watched


def _add_figures(bench: Bench, link: Link, timed: list[Exchange]) -> None:
    run, design = bench.run, bench.project.design
    busy: dict[str, dict[str, int]] = {module: {} for module in design.activity}
    for operation in OPERATIONS:
        outcomes = [one.outcomes[operation] for one in timed]
        # A core's own cycles are those that it marks, or else those in which no data moves.
        moving = [one.total - one.watched if design.marks_busy else one.moved for one in outcomes]
        bench.add_cycles(
            operation,
            total_cycles=[one.total for one in outcomes],
            cycles=[one.total - moved for one, moved in zip(outcomes, moving, strict=True)],
            transfer_cycles=moving,
            recovery_cycles=[one.recovery for one in outcomes if one.recovery < _LONGEST_RECOVERY],
        )
        for bit, module in enumerate(design.activity):
            busy[module][operation] = busy_cycles(link, outcomes, bit)
    run.add_random_bytes(bench.provenance)
    run.add(None, "stream_bits", design.stream_bits, "bits", bench.provenance)
    run.modules = [
        ModuleUsage(module=name, instances=0, resources={}, provenance=bench.provenance, busy=own)
        for name, own in busy.items()
    ]
