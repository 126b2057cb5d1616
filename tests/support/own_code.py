"""Users' folders, as dicts of files, and jobs on them."""

import io
import tarfile
import tomllib
import zipfile
from dataclasses import replace
from functools import cache
from pathlib import Path

import pytest
import tomli_w

from kembench_core.checking import kat
from kembench_core.custom.template import template
from kembench_core.custom.uploads import find_uploads
from kembench_core.jobs.plan import JobSpec, plan_job
from kembench_core.schemes.catalog import Catalog
from kembench_core.schemes.sources import SourceTree
from kembench_core.vocabulary.toolchain import Toolchain
from kembench_m4.build import GCC
from kembench_worker.build.pipeline import resolve
from kembench_worker.build.spec import BuildSpec
from kembench_worker.control import Control
from kembench_worker.runner import load_runner, run_batch
from kembench_worker.sandbox import sandbox_problem
from kembench_worker.settings import RunnerSettings
from support.firmware import needs
from support.toy_catalog import ToyModel

PLAIN = Path(__file__).parent / "plain"
API, KEM = ((PLAIN / name).read_text() for name in ("api.h", "kem.c"))
MANIFEST = """
[sets.toy]
scheme = "Toy"
level = 1
sizes = { public_key = 32, secret_key = 64, ciphertext = 64, shared_secret = 32 }
[variants.ref]
description = "A toy"
tuning = "portable"
targets = ["x86"]
hash_backend = "ours"
"""


def needs_sandbox():
    if problem := sandbox_problem():
        pytest.skip(f"the sandbox does not work here: {problem}")


def plain(*macros):
    """The macros go into api.h, so kem.c keeps its line numbers."""
    return {"api.h": "".join(f"#define {macro}\n" for macro in macros) + API, "kem.c": KEM}


@cache
def toy_answers():
    return kat.render("toy", kat.generate(ToyModel()))


def copy_of(name, *edits):
    """What `init --from` writes, with edits that are each a file, its old text and the new."""
    catalog = Catalog.load()
    files = dict(template(catalog, catalog.implementation(name)).files)
    for file, old, new in edits:
        assert old.encode() in files[file], f"{file} has no {old!r}"
        files[file] = files[file].replace(old.encode(), new.encode())
    return files


def without_answers(files):
    """The manifest no longer says which answers the code must give."""
    manifest = tomllib.loads(files["impl.toml"].decode())
    for parameters in manifest["sets"].values():
        del parameters["kat"]
    return files | {"impl.toml": tomli_w.dumps(manifest)}


def line_of(comment):
    return next(n for n, line in enumerate(KEM.splitlines(), 1) if f"/* {comment} */" in line)


def tree_of(files):
    return SourceTree({n: c.encode() if isinstance(c, str) else c for n, c in files.items()})


def zipped(files):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def tarred(files, links=None, kind=tarfile.SYMTYPE):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w:gz") as archive:
        for name, content in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
        for name, target in (links or {}).items():
            member = tarfile.TarInfo(name)
            member.type, member.linkname = kind, target
            archive.addfile(member)
    return buffer.getvalue()


def planned(*folders, quick=False, **options):
    uploads = [upload for files in folders for upload in find_uploads(tree_of(files), "mine")]
    catalog = Catalog.load().including(
        {u.reference: (u.implementation, u.sources) for u in uploads}
    )
    names = [upload.reference for upload in uploads]
    baseline = names[0] if "fail_above" in options else None
    return plan_job(
        JobSpec(implementations=names, baseline=baseline, **options), catalog, quick=quick
    )


def spec_of(files):
    needs_sandbox()
    plan = planned(files)
    (run,) = plan.runs
    sources = plan.sources[run.source_digest]
    return resolve(BuildSpec(run.implementation, sources, Toolchain(), RunnerSettings(), Control()))


def run_own(*folders, settings=None, **options):
    """As one batch."""
    if "m4-emu" in options.get("targets", ()):
        needs(GCC)
    if not settings:
        needs_sandbox()
    plan, settings = planned(*folders, **options), settings or RunnerSettings()
    runner = load_runner(plan.runs[0].target, settings)
    return run_batch(runner, replace(plan, seed=1).batch(plan.runs), settings, Control())


def places(verdict):
    return {(one.what, one.function, one.line, one.judged) for one in verdict.findings}


def check(result, name):
    return next(check for check in result.checks if check.name == name)
