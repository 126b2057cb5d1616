"""Builds of the built-in code with the product's own pipeline, for tests that look inside."""

from contextlib import contextmanager
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest

from kembench_core.checking.guarded import GUARDED
from kembench_core.schemes.catalog import Catalog
from kembench_core.schemes.sources import SourceTree
from kembench_core.vocabulary.targets import target_named
from kembench_core.vocabulary.toolchain import Toolchain
from kembench_m4.build import GCC
from kembench_m4.image import Image
from kembench_m4.kem import FirmwareKem
from kembench_m4.kernels import FirmwareKernels
from kembench_worker.build.spec import BuildSpec
from kembench_worker.control import Control
from kembench_worker.harness.kem_harness import KemHarness
from kembench_worker.harness.kernel_harness import KernelHarness
from kembench_worker.settings import RunnerSettings
from kembench_x86 import host
from kembench_x86.build import build_harness
from kembench_x86.launch import Launcher
from support.firmware import cross_build, emulated, needs
from support.vectors import REPO

CATALOG = Catalog.load(REPO / "impls")
KEMS = {n: i for n, i in CATALOG.implementations.items() if i.kind == "kem" and not i.design}
ON_X86 = [name for name, i in KEMS.items() if "x86" in i.variant.targets]
RINGS = [name for name, i in CATALOG.implementations.items() if i.kind == "ring"]
CTRU = [name for name in ON_X86 if CATALOG.implementation(name).family == "ctru"]
ML_KEM = [n for n, i in KEMS.items() if i.family == "ml-kem" and i.variant.tuning != "upstream"]
WITH_BATCHES = [name for name in ML_KEM + CTRU if "/avx" in name]
TUNED_M4 = [name for name in KEMS if name.endswith(("/m4", "/m4-stack"))]
CTRU_ON_M4 = [name for name in TUNED_M4 if KEMS[name].family == "ctru"]
CTRU_M4 = [name for name in CTRU_ON_M4 if KEMS[name].kernels]
STRICT = "-Wall -Wextra -Werror"
# Traps need no run-time library. In scalar code an overflow shows as a truncation.
TRAPS = "-fsanitize=undefined,implicit-signed-integer-truncation -fsanitize-trap=all"


def is_left_to_ci(name, target):
    return f"\n{target_named(target).platform} {name} " in GUARDED.read_text()


CPP_TRAPS = f"{TRAPS} -fno-sanitize=function"
# With modules, clang parses immintrin.h once for a build, not once for each file.
DEBUG = f"clang -O0 -fmodules -DKEMBENCH_DEBUG {STRICT} {TRAPS}"
M4_DEBUG = f"{GCC} -O2 -DKEMBENCH_DEBUG {STRICT}"
HASHING = ("common/keccak/", "common/hashing/")
TESTS = REPO / "tests" / "impls"


def mostly_slow(names):
    """As parameters. `ctru-768` stays quick in every variant, and `cntr-512` in AVX2. The code of
    the slow ones is checked by a quick release build, or in a sibling set."""
    slow = ("ctru-512", "ctru-1024", "cntr-768", "cntr-1024", "ml-kem-512/", "ml-kem-1024/")
    slow += ("lightsaber/", "saber/ref", "firesaber/", "ntruhrss701/ref", "kyber")
    slow += ("nfllwe-512/", "nfllwe-256/ref", "ctru-768-sha2/")
    slow += ("akcn-mlwe-768/ref", "cntr-512/ref", "cntr-512/avx512", "cntr-512/m4")
    slow += ("akcn-mlwe-768/avx512",)
    return [pytest.param(n, marks=[pytest.mark.slow] if n.startswith(slow) else []) for n in names]


def needs_cpu(implementation):
    if missing := host.this_cpu().lacks(implementation.variant.cpu_features):
        pytest.skip(f"this CPU lacks {', '.join(missing)}")


def with_variant(implementation, **changes):
    variant = implementation.variant.model_copy(update=changes)
    return implementation.model_copy(update={"variant": variant})


def _emulated(implementation):
    """CTRU's avx512 variant, with emulated intrinsics and the AVX2 Keccak."""
    variant = implementation.variant
    avx2 = CATALOG.implementation(f"{implementation.set_name}/avx2").variant
    return with_variant(
        implementation,
        sources=(
            *(name for name in variant.sources if not name.startswith(HASHING)),
            *(name for name in avx2.sources if name.startswith(HASHING)),
        ),
        defines=avx2.defines,
        include_dirs=(*variant.include_dirs, "tests/emulated"),
        flags=(*avx2.flags, "-Wno-psabi"),
        cpu_features=avx2.cpu_features,
    )


@cache
def build(name, command=DEBUG, kernels=None, fault=None, runnable=True):
    """`kernels` is True for the real ones, or a file of tests/impls that replaces their table.

    `fault` is (file, old text, new text). A build that is not `runnable` is never emulated.
    It is for the Cortex-M4 if `command` names that compiler, or if the code runs nowhere else.
    """
    implementation = CATALOG.implementation(name)
    command = M4_DEBUG if command == DEBUG and name not in ON_X86 + RINGS else command
    if implementation.variant.system_headers:  # C++, which links with no run-time library
        command = command.replace(" -fmodules", "").replace(TRAPS, CPP_TRAPS)
    if (
        runnable
        and name in CTRU
        and name.endswith("/avx512")
        and host.this_cpu().lacks(["avx512bw"])
    ):
        implementation = _emulated(implementation)
    if runnable:
        needs_cpu(implementation)
    files = dict(CATALOG.sources(implementation).files)
    files |= {f"tests/{p.relative_to(TESTS)}": p.read_bytes() for p in TESTS.rglob("*.[ch]")}
    if isinstance(kernels, str):
        tables = ("kernels/kernels.c", "ml-kem/kernels/")
        files = {file: text for file, text in files.items() if not any(t in file for t in tables)}
        implementation = with_variant(
            implementation,
            kernel_sources=(*implementation.variant.kernel_sources, f"tests/{kernels}"),
            include_dirs=(*implementation.variant.include_dirs, "ctru/kernels"),
        )
    if fault:
        file, old, new = fault
        assert old.encode() in files[file], f"{file} has no {old!r} to plant the fault in"
        files[file] = files[file].replace(old.encode(), new.encode())

    compiler, flags = command.split(maxsplit=1)
    needs(compiler)
    if compiler == GCC:
        return cross_build(implementation, files, flags, bool(kernels))
    toolchain = Toolchain.model_construct(compiler=compiler, flags=flags)
    sources, settings = SourceTree(files), RunnerSettings()
    return build_harness(
        BuildSpec(implementation, sources, toolchain, settings, Control(), bool(kernels))
    )


@contextmanager
def launched(built):
    with TemporaryDirectory(dir=RunnerSettings().cache_dir) as folder:
        launcher = Launcher(Path(folder), host.timing_cpu(None), 60, Control())
        with launcher.launch(built.harness) as conversation:
            yield conversation


@contextmanager
def running_kem(name, command=DEBUG, fault=None):
    built, sizes = build(name, command, fault=fault), CATALOG.implementation(name).parameters.sizes
    start, wrap = (emulated, FirmwareKem) if isinstance(built, Image) else (launched, KemHarness)
    with start(built) as connection:
        yield wrap(connection, sizes)


@contextmanager
def running_kernels(name, kernels=True, command=DEBUG, fault=None):
    built = build(name, command, kernels, fault)
    on_m4 = isinstance(built, Image)
    start, wrap = (emulated, FirmwareKernels) if on_m4 else (launched, KernelHarness)
    with start(built) as connection:
        yield wrap(connection)
