"""`kembench init`."""

from pathlib import Path

import typer

from kembench.cli.options import option
from kembench.sdk.display import progress_display, say
from kembench.sdk.paths import place_of
from kembench_core.custom.template import adapter_template, draft, target_option, template
from kembench_core.errors import InputError
from kembench_core.estimates.code import CHECKS_MEET_FAILURES, changed_code, generated_files
from kembench_core.estimates.estimate import estimate
from kembench_core.estimates.sweep import Sweep
from kembench_core.files import make_folder, replace_files
from kembench_core.schemes.catalog import Catalog, known_catalog
from kembench_core.schemes.sources import SourceTree
from kembench_core.vocabulary.metrics import power

_ORIGINAL = (
    "A built-in KEM or FPGA design, a crate such as rust/ml-kem, adapter/kem or "
    "adapter/multiplier for your own RTL, openssl, or a checkout."
)
_CHANGES = "Change a parameter of a built-in KEM, as in `estimate`. Can be repeated."


def _changed_template(original: str, changes: list[str]) -> tuple[SourceTree, str]:
    """Give the files of `kembench init --with`, and say what they are."""
    name, _, variant = known_catalog().implementation(original).name.partition("/")
    candidates, refused = Sweep(set=name, changes=changes).candidates()
    if len(candidates) + len(refused) > 1:
        raise InputError("init takes one value for each parameter. `kembench estimate` sweeps.")
    (candidate,) = candidates
    if candidate.standard:
        return changed_code(candidate, variant, None), f"a copy of {candidate.standard}/{variant}"
    generated_files(candidate, variant)  # refuse before the estimate takes its time
    with progress_display() as control:
        found = estimate(
            candidate, progress=lambda done: control.progress(done, f"Estimating {candidate.name}")
        )
    if found.failure_log2 is not None and found.failure_log2 > CHECKS_MEET_FAILURES:
        warning = "This set fails so often that a run may meet a failure, and then fails too."
        say(warning, "yellow")
    figures = f"{found.classical_bits} / {found.quantum_bits} bits"
    return changed_code(candidate, variant, found), (
        f"{candidate.name}. It claims no NIST level. Its estimates: {figures}, "
        f"fails {power(found.security.failure_log2)}"
    )


def init(
    folder: Path = typer.Argument(Path("my-kem"), file_okay=False, metavar="DIR"),
    original: str = option(_ORIGINAL, "IMPL", "--from", default="ml-kem-768/ref"),
    changes: list[str] | None = option(_CHANGES, "NAME=VALUE", "--with"),
) -> None:
    """Write a working implementation with its impl.toml, to change into your own."""
    from kembench_worker.build.openssl import openssl_template

    catalog, what = Catalog.load(), f"a copy of {original}"
    built_in = catalog.implementations.get(original)
    hint = target_option(built_in) if built_in else ""
    if changes:
        if place_of(original) or original.startswith(("rust/", "adapter/")):
            raise InputError(f"--with changes a built-in KEM, and {original} is none.")
        files, what = _changed_template(original, changes)
    elif original == "openssl":
        files, what = openssl_template(), "an adapter for OpenSSL's KEMs"
        hint = ":ml-kem-768"
    elif place := place_of(original):
        files = draft(place.path, place.choice, folder)
        what = f"a manifest for {original}, to check"
    elif original.startswith("rust/"):
        files, what = adapter_template(original), f"a wrapper of the crate {original[5:]}"
    elif original.startswith("adapter/"):
        files, what = adapter_template(original), "an adapter around an example core"
        hint = " --target fpga-sim"
    else:
        files = template(catalog, catalog.implementation(original))
    if taken := [name for name in files.files if (folder / name).exists()]:
        raise InputError(f"{folder / min(taken)} exists. Nothing was written.")
    make_folder(folder)
    replace_files({folder / name: content for name, content in files.files.items()})
    say(f"Wrote {what}. Try: kembench run {folder}{hint}")
