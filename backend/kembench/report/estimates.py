"""Tables of estimates: a sweep, and its counted failures."""

from collections.abc import Iterable, Iterator

from kembench.report.cells import Cell, Figure, Words, count
from kembench.report.table import Table, table
from kembench_core.estimates.estimate import Count, Estimate
from kembench_core.estimates.sweep import SweepResult
from kembench_core.schemes.catalog import known_catalog
from kembench_core.statistics.groups import unique
from kembench_core.vocabulary.metrics import power

_MOST_LEFT_OUT = 10
_FRONT = "A set is on the front if no other here beats it in pk + ct, bits and failure together."
_BITS = "Bits are the classical / quantum core-SVP cost. They compare sets, and prove nothing."
_FULL_ANALYSIS = (
    "These are estimates, which serve to compare sets and prove nothing. For a full analysis, use "
    "the lattice estimator: https://github.com/malb/lattice-estimator"
)


def _rate(log2: float | None, remark: str | None = None) -> Cell:
    return "never" if log2 is None else Figure(value=log2, text=power(log2), remark=remark)


def _row(one: Estimate, in_a_sweep: bool) -> Iterator[Cell]:
    sizes, error = one.sizes, one.failure_error
    yield Words(text=one.standard or "changed", scheme=one.standard)
    yield ("yes" if one.pareto else "no") if in_a_sweep else None
    yield from (Figure(value=value, text=str(value)) for value in one.parameters.values())
    yield from map(count, (one.classical_bits, one.quantum_bits))
    yield _rate(one.failure_log2, None if error is None else f"s.e. {max(error, 0.1):.1f}")
    yield from map(count, (sizes.public_key, sizes.ciphertext, sizes.secret_key, one.block_size))


def _left_out(result: SweepResult, most: int) -> Iterator[str]:
    if not result.estimates:
        yield "No set keeps the limits."
    yield from (f"Left out: {one.name}. {one.why}" for one in result.left_out[:most])
    if more := result.left_out[most:]:
        yield f"{len(more):,} more are left out."


def sweep_table(base: str, result: SweepResult) -> Table:
    found, left_out = result.estimates, _left_out(result, _MOST_LEFT_OUT)
    title = f"Estimates from {base} (sizes in bytes)"
    if not found:
        return table(title, [], [], left_out, name="Estimates")
    first, in_a_sweep = found[0], len(found) > 1
    header = ["Set", "Front", *first.parameters, "Classical bits", "Quantum bits", "Fails"]
    header += ["pk", "ct", "sk", "Block size"]
    notes = [
        in_a_sweep and _FRONT,
        any(not one.standard for one in found) and "A changed set claims no NIST level.",
        *left_out,
        f"Bits are the {first.method.security}. The failure rate is a {first.method.failure}."
        + " s.e. is its standard error in bits." * (first.failure_error is not None),
        " ".join(unique(line for one in found for line in one.method.assumptions)),
        _FULL_ANALYSIS,
    ]
    return table(title, header, (_row(one, in_a_sweep) for one in found), notes, name="Estimates")


def sweep_answer(base: str, result: SweepResult) -> Table:
    """Give each set one short row, under the name of its changes."""
    found = result.estimates

    def cells(one: Estimate) -> Iterator[Cell]:
        yield one.standard or one.name.removeprefix(f"{base} ")
        yield Figure(value=one.classical_bits, text=f"{one.classical_bits} / {one.quantum_bits}")
        yield _rate(one.failure_log2)
        yield from map(count, (one.sizes.public_key, one.sizes.ciphertext, one.sizes.secret_key))
        yield "yes" if one.pareto and found[1:] else None
        yield f"{seen.failures:,} of {seen.exchanges:,}" if (seen := one.counted) else None

    notes = [found and _BITS, found[1:] and _FRONT]
    for one in found if len(found) == 1 else ():
        claim = one.standard and known_catalog().kems[one.standard].claim
        if claim and claim.failure_log2:
            notes.append(f"Its designers give a failure rate of {power(claim.failure_log2)}.")
        if one.counted:
            notes.append(f"Predicted less counted: {_verdict(one.failure_log2, one.counted)}.")
    notes += _left_out(result, 1)
    header = ["", "bits", "fails", "pk", "ct", "sk", "front", "failures counted"]
    return table(f"Estimates from {base}, with sizes in bytes", header, map(cells, found), notes)


def _verdict(predicted: float | None, counted: Count) -> str:
    if counted.failure_log2 is None or counted.low_log2 is None:
        is_missed = predicted is not None and predicted > counted.high_log2
        return "failures were predicted" if is_missed else "too few exchanges to tell"
    if predicted is None:
        return "no failure was predicted"
    place = "inside" if counted.low_log2 <= predicted <= counted.high_log2 else "outside"
    return f"{predicted - counted.failure_log2:+.2f} bits, {place} the interval"


def counts_table(estimates: Iterable[Estimate]) -> Table:
    header = ["Set", "Code", "Exchanges", "Failures", "Counted", "95% interval", "Predicted"]
    rows = [
        [
            *(one.name, seen.implementation, count(seen.exchanges), count(seen.failures)),
            "none" if seen.failure_log2 is None else power(seen.failure_log2),
            f"{'0' if seen.low_log2 is None else f'2^{seen.low_log2:g}'} to 2^{seen.high_log2:g}",
            *(_rate(one.failure_log2), _verdict(one.failure_log2, seen)),
        ]
        for one in estimates
        if (seen := one.counted)
    ]
    note = "Each exchange has a fresh key."
    return table("Counted failures", [*header, "Predicted less counted"], rows, [note])
