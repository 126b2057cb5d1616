"""Runs a build outside a batch's turns, for work that measures no time."""

import os
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, ExitStack, contextmanager

from kembench_core.errors import Unsupported
from kembench_core.estimates.counting import count_failures
from kembench_core.jobs.plan import RunRequest
from kembench_core.schemes.catalog import Implementation, known_catalog, known_set_of
from kembench_core.schemes.sources import SourceTree
from kembench_core.vocabulary.toolchain import Toolchain
from kembench_worker.build.pipeline import resolve
from kembench_worker.build.spec import BuildSpec
from kembench_worker.control import Control
from kembench_worker.harness.kem_harness import KemHarness
from kembench_worker.harness.protocol import Conversation
from kembench_worker.host.hostlock import host_share
from kembench_worker.settings import RunnerSettings
from kembench_x86 import host
from kembench_x86.build import Build, build_harness, missing_tool

_FASTEST_FIRST = ("avx512", "avx2", "ref")


def obstacle(implementation: Implementation) -> str | None:
    if not host.is_x86_linux():
        return "This machine does not run x86-64 Linux."
    if missing := host.this_cpu().lacks(implementation.variant.cpu_features):
        return f"This CPU lacks {', '.join(missing)}."
    return missing_tool(implementation)


def _build(spec: BuildSpec) -> Build:
    with host_share(spec.settings.host_lock, spec.control):
        return build_harness(resolve(spec))


def running_harness(
    run: RunRequest, sources: Mapping[str, SourceTree], settings: RunnerSettings, control: Control
) -> AbstractContextManager[Conversation]:
    """Build and start the KEM, or with `run.kernels` its kernels."""
    parts = run.implementation, sources[run.source_digest], run.toolchain
    return _build(BuildSpec(*parts, settings, control, run.kernels)).running()


@contextmanager
def lanes(build: Build, most: int | None = None) -> Iterator[list[KemHarness]]:
    """Start a KEM on each of this machine's processors."""
    sizes, cpus = build.spec.implementation.parameters.sizes, sorted(os.sched_getaffinity(0))[:most]
    with ExitStack() as processes:
        yield [KemHarness(processes.enter_context(build.running(cpu)), sizes) for cpu in cpus]


@contextmanager
def reference(
    implementation: Implementation, settings: RunnerSettings, control: Control, most: int
) -> Iterator[tuple[str | None, list[KemHarness]]]:
    """Give the name and `lanes` of our fastest code for the same set, other than this code."""
    # A soak compares secret keys too, and ours are not seeds.
    catalog, known = (
        known_catalog(),
        None if implementation.seed_of else known_set_of(implementation),
    )
    for name in (f"{known.set_name}/{variant}" for variant in _FASTEST_FIRST if known):
        ours = catalog.implementations.get(name)
        if ours and name != implementation.name and not obstacle(ours):
            toolchain = Toolchain(compiler=host.installed_compilers()[0])
            spec = BuildSpec(ours, catalog.sources(ours), toolchain, settings, control)
            with lanes(build_harness(spec), most) as started:
                yield name, started
            return
    yield None, []


def failures_of(given: BuildSpec, exchanges: int, seed: int) -> int:
    """Build code that kembench has written, and count. It pauses while another job times."""
    if reason := obstacle(given.implementation):
        raise Unsupported(reason)

    def progress(done: int, failed: int) -> None:
        given.control.checkpoint()
        given.control.progress(done / exchanges, f"{failed:,} of {done:,} exchanges failed")

    with lanes(_build(given)) as started, host_share(given.settings.host_lock, given.control):
        return count_failures([lane.exchanges for lane in started], exchanges, seed, progress)
