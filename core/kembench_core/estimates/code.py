"""Built-in code for a changed set, with the tables and the bounds that the set needs."""

import json
import subprocess
import sys

from kembench_core.custom.template import template
from kembench_core.errors import InputError, KembenchError, unknown_name
from kembench_core.estimates.estimate import Estimate
from kembench_core.estimates.sets import Candidate, describe
from kembench_core.schemes.catalog import Implementation
from kembench_core.schemes.known import known_catalog
from kembench_core.schemes.sources import SourceTree
from kembench_core.vocabulary.manifest import CHANGED_SET
from kembench_core.vocabulary.metrics import power

PORTABLE = "ref"
CHECKS_MEET_FAILURES = -20
"""A set that fails more often than this power of 2 may fail a run's checks."""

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
