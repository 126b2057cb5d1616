"""Code for a set, with the tables and the bounds that it needs, and the ML-KEM to time it with."""

import json
import subprocess
import sys
from collections.abc import Collection

from kembench_core.custom.template import template
from kembench_core.custom.uploads import Upload, find_uploads
from kembench_core.errors import InputError, KembenchError, unknown_name
from kembench_core.estimates.estimate import Estimate
from kembench_core.estimates.sets import Candidate, describe
from kembench_core.schemes.catalog import Implementation, known_catalog, known_sets
from kembench_core.schemes.sources import SourceTree
from kembench_core.vocabulary.manifest import CHANGED_SET
from kembench_core.vocabulary.metrics import power

PORTABLE = "ref"
CHECKS_MEET_FAILURES = -20
"""A set that fails more often than this power of 2 may fail a run's checks."""
_FASTEST_FIRST = ("upstream", "tuned", "portable")

Pairing = tuple[str, list[Upload], list[str]]
"""The name of the code, its files if the set is changed, and the rivals with the baseline first."""

_HEAD = """\
# {name}, in the code of {original}.
# Check and time it with: kembench run .
# It claims no NIST level, and `security` and `caveat` hold estimates. They, the sizes, the tables
# and the bounds are for these parameters only: for others, run kembench init again.

"""


class VariantRefused(InputError):
    """The variant cannot be built for the set. The message says why."""


def _original(candidate: Candidate, variant: str) -> Implementation:
    every = known_catalog().implementations
    name = f"{candidate.standard or candidate.base}/{variant}"
    if name not in every:
        raise unknown_name("implementation", name, every)
    if every[name].design:
        raise VariantRefused(f"{name} is RTL, whose datapath and programs fit only its own set.")
    if every[name].variant.cargo_project:
        raise VariantRefused(f"{name} is other people's code. Start from another variant.")
    return every[name]


def generated_files(candidate: Candidate, variant: str) -> dict[str, bytes]:
    """Run the family's generators, which also prove the bounds, or say why they refuse."""
    original = _original(candidate, variant)
    if candidate.standard:
        return {}
    family = original.variant.sources[0].partition("/")[0]
    script = str(known_catalog().root / "common/tools/generate_for_set.py")
    command = [sys.executable, "-B", script, family, variant, candidate.values.model_dump_json()]
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode:
        raise KembenchError(f"The generators of {family} failed.\n{done.stderr[-2000:]}")
    answer = json.loads(done.stdout)
    if reason := answer.get("refusal"):
        raise VariantRefused(f"The {variant} code cannot be {candidate.name}: {reason}.")
    return {path: text.encode() for path, text in answer["files"].items()}


def changed_code(candidate: Candidate, variant: str, found: Estimate | None) -> SourceTree:
    """Give a folder with an impl.toml. It has no kernels, whose recorded outputs would not hold."""
    original, catalog = _original(candidate, variant), known_catalog()
    if candidate.standard:
        return template(catalog, original)
    generated, values = generated_files(candidate, variant), candidate.values
    caveat = describe(candidate.changes)
    if found:
        caveat += f": est. {found.classical_bits} bits, fails {power(found.security.failure_log2)}"
    stated = {
        "level": 0,
        "kat": None,
        "known_sizes": values.sizes,
        "public_in_secret_key": (values.public_in_secret_key,),
        "defines": original.parameters.defines | values.defines | {CHANGED_SET: 1},
        "security": found and found.security,
        "caveat": caveat,
    }
    name = "-".join([candidate.base, *(f"{n}-{v}" for n, v in candidate.changes.items())])
    changed = original.model_copy(
        update={
            "name": f"{name}/{variant}",
            "parameters": original.parameters.model_copy(update=stated),
            "variant": original.variant.model_copy(update={"kernel_sources": ()}),
            "kat_fingerprints": None,
            "kernels": {},
            "kernel_digests": {},
        }
    )
    head = _HEAD.format(name=candidate.name, original=original.name)
    files = template(catalog, changed, head).files
    return SourceTree({path: generated.get(path, text) for path, text in files.items()})


def _choices(set_name: str, target: str, unavailable: Collection[str]) -> list[Implementation]:
    """List a set's code for a target, fastest first. AVX-512 is left out on both sides."""
    usable = [
        one
        for one in known_catalog().implementations.values()
        if one.set_name == set_name and target in one.targets and one.name not in unavailable
        if not (one.design or one.variant.needs_avx512)
    ]
    if not usable:
        raise InputError(f"{set_name} has no C code that runs on {target}.")
    return sorted(usable, key=lambda one: _FASTEST_FIRST.index(one.variant.tuning or "portable"))


def _nearest_ml_kem(found: Estimate) -> str:
    own = (one for one in known_sets().values() if one.family == "ml-kem")
    bits = {one.set_name: s.classical_bits for one in own if (s := one.parameters.security)}
    return min(bits, key=lambda name: abs(bits[name] - found.classical_bits))


def pairing(base: str, found: Estimate, target: str, unavailable: Collection[str]) -> Pairing:
    """Pair the set's fastest code with that of the ML-KEM that is nearest in security.

    Portable code has the portable ML-KEM as its baseline, and the fastest one runs beside them.
    """
    if found.failure_log2 is not None and found.failure_log2 > CHECKS_MEET_FAILURES:
        raise InputError(
            f"The failure rate of {found.name} is over {power(CHECKS_MEET_FAILURES)}, so a run "
            "would be likely to meet a failure. `kembench init --with` writes its code anyway."
        )
    candidate, uploads = Candidate.of(base, found.parameters), list[Upload]()
    choices = _choices(found.standard or base, target, unavailable)
    while not (found.standard or uploads):
        variant = choices[0].name.partition("/")[2]
        try:
            files = changed_code(candidate, variant, found)
            uploads = find_uploads(files, f"{found.name} {variant}")
        except VariantRefused:
            if not (choices := choices[1:]):
                raise
    rivals = _choices(_nearest_ml_kem(found), target, unavailable)
    baseline = rivals[-1] if choices[0].variant.tuning == "portable" else rivals[0]
    return choices[0].name, uploads, list(dict.fromkeys((baseline.name, rivals[0].name)))
