"""What a KEM core's secrets show in: its time, and what it still holds after an operation."""

from collections.abc import Iterator
from dataclasses import replace
from statistics import pvariance

from kembench_core.checking.alterations import altered
from kembench_core.checking.drbg import Drbg
from kembench_core.checking.kem import OPERATIONS
from kembench_core.checking.public_parts import public_stretches, with_public_part
from kembench_core.vocabulary.checks import conclude
from kembench_core.vocabulary.results import Check, Finding
from kembench_fpga.flow import Flow
from kembench_fpga.kem_calls import CoreKem, Exchange
from kembench_fpga.link import READ_REGISTERS, Call, Outcome
from kembench_fpga.project import Project
from kembench_fpga.simulation import trace

_KEYS, _MESSAGES = 4, 6
_SECRET_BYTES = 32
_EXTREMES = (b"\0", b"\xff")
_UNEXPLAINED = 0.25
"""The share of key generation's variance that may remain beside a public matrix."""
_SETTLING_REQUESTS = 16  # about 1,500 cycles, for a core that clears itself after it is done


def _with_other_secrets(own: Exchange, others: list[Exchange]) -> list[Call]:
    """Give decapsulations whose keys have the public parts of `own`, and the rest from another."""
    public = public_stretches([(one.pk, one.sk) for one in (own, *others)])
    return [Call("decaps", with_public_part(one.sk, own.sk, public) + own.ct) for one in others]


def _variations(
    kem: CoreKem, own: Exchange, others: list[Exchange], random: Drbg
) -> Iterator[tuple[str, Outcome, list[Call]]]:
    """Give each secret, an outcome of `own`, and calls that differ from it only in that secret."""
    keygen, encaps, decaps = (own.outcomes[operation] for operation in OPERATIONS)
    if draws := keygen.call.draws:  # their last bytes are often the secret of implicit rejection
        lasts = (draws[-1][:-_SECRET_BYTES].ljust(len(draws[-1]), end) for end in _EXTREMES)
        calls = (replace(keygen.call, draws=(*draws[:-1], last)) for last in lasts)
        same = [call for call in calls if kem.link.run(call).output.startswith(own.pk)]
        yield "a seed that the public key does not depend on", keygen, same

    constant = [tuple(byte * len(draw) for draw in encaps.call.draws) for byte in _EXTREMES]
    fresh = [()] * _MESSAGES
    yield "the message", encaps, [replace(encaps.call, draws=one) for one in constant + fresh]

    valid = [kem.encaps(own.pk, random)[0] for _ in range(_MESSAGES)]
    yield "the decrypted message", decaps, [Call("decaps", own.sk + ct) for ct in valid]

    bits = 8 * len(own.ct)
    invalid = [altered(own.ct, (bit,)) for bit in (0, bits // 2, bits - 8, bits - 1)]
    invalid += [random(len(own.ct)), bytes(len(own.ct))]
    yield "whether the ciphertext is valid", decaps, [Call("decaps", own.sk + c) for c in invalid]

    yield "the secret key", decaps, _with_other_secrets(own, others)


def _time(outcome: Outcome) -> int:
    return outcome.total + outcome.recovery


def check_constant_time(kem: CoreKem, top: str, timed: list[Exchange], seed: int) -> Check:
    findings: dict[str, Finding] = {}

    def compare(secret: str, operation: str, times: list[int], *, judged: bool = True) -> None:
        if spread := max(times) - min(times):
            what = f"a time that depends on {secret} ({spread:,} cycles apart)"
            findings[secret] = Finding(what=what, function=top, operation=operation, judged=judged)

    random = Drbg(f"kembench constant time {seed}")
    exchanges, count = [kem.exchange(random) for _ in range(_KEYS)], 0
    for own in exchanges:
        others = [one for one in exchanges if one is not own]
        for secret, usual, calls in _variations(kem, own, others, random):
            outcomes = [usual, *(kem.complete(call, random) for call in calls)]
            compare(secret, usual.call.operation, list(map(_time, outcomes)))
            count += len(calls)

    # Set aside the variation that encapsulation shares, since that has only the public key. The two
    # sample a matrix in other orders, so a little may remain. More is a leak or a retry.
    keys = [*timed, *exchanges]
    keygens, encaps = ([_time(one.outcomes[op]) for one in keys] for op in ("keygen", "encaps"))
    rest = [own - other for own, other in zip(keygens, encaps, strict=True)]
    if pvariance(rest) > _UNEXPLAINED * pvariance(keygens):
        compare("the seed, which a retry may explain", "keygen", keygens, judged=False)
    method = (
        f"The cycles of {count} calls were compared across messages, secret keys, and valid "
        f"and invalid ciphertexts, each under one public key. The time of {len(keys)} key "
        "generations may follow that of encapsulating to their keys, as it does for a public "
        "matrix. That says nothing about power or radiation."
    )
    return conclude("constant-time", findings.values(), method)


def _state_after(project: Project, call: Call, flow: Flow) -> dict[str, str]:
    """Give every signal and word of the core, once it has been idle after this call."""
    requests = project.streams.request(call) + READ_REGISTERS * _SETTLING_REQUESTS
    vcd = trace(project, requests, flow, "state").decode(errors="replace")
    scopes, codes, values = list[str](), dict[str, str](), dict[str, str]()
    for first, *rest in filter(None, map(str.split, vcd.splitlines())):
        if first == "$scope":
            scopes.append(rest[1])
        elif first == "$upscope":
            scopes.pop()
        elif first == "$var":
            codes[".".join([*scopes, rest[3]]).partition(project.core_path)[2]] = rest[2]
        elif first[0] in "br":
            values[rest[0]] = first
        elif first[0] in "01":
            values[first[1:]] = first[0]
    return {name: values.get(code, "") for name, code in codes.items() if name}


def differences(project: Project, calls: list[Call], flow: Flow) -> list[str]:
    """Name what differs in the core after each of two calls, which both follow a reset."""
    first, second = (_state_after(project, call, flow) for call in calls)
    differing = (name for name in first if first[name] != second[name])
    return list(dict.fromkeys(name.rpartition("[")[0] or name for name in differing))


def check_residue(project: Project, exchanges: list[Exchange], flow: Flow) -> Check:
    own, *others = exchanges[:3]
    calls = [own.outcomes["decaps"].call, _with_other_secrets(own, others)[0]]
    secrets, what = differences(project, calls, flow), "what is left of a secret"
    found = [Finding(what=what, function=name, operation="decaps") for name in secrets]
    for operation in OPERATIONS:
        calls = [one.outcomes[operation].call for one in exchanges[:2]]
        left = (name for name in differences(project, calls, flow) if name not in secrets)
        what = "data that may be public or secret"
        found += [Finding(what=what, function=n, operation=operation, judged=False) for n in left]
    method = (
        "Every register and memory of the simulated core was compared after each operation on two "
        "inputs, and after two decapsulations that differ only in their secrets."
    )
    return conclude("residue", found, method)
