"""Links a KEM's object with one of the programs in drivers/, and runs that."""

import shutil
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from kembench_core.bundled import bundled
from kembench_worker.build.spec import BuildSpec
from kembench_worker.harness.kem_harness import size_defines
from kembench_worker.host.cache import scratch_folder
from kembench_worker.sandbox.process import CommandFailed
from kembench_x86.build import library_options

PROGRAM = "./driver"
FINISHED = "kembench: done"


class Driver(NamedTuple):
    spec: BuildSpec
    folder: Path

    def run(self, command: Sequence[str], env: Mapping[str, str] | None = None) -> str:
        """Run the driver and give what it printed, whether it failed or not."""
        try:
            return self.spec.run_tool(command, self.folder, env)
        except CommandFailed as failure:
            return str(failure)


@contextmanager
def driver(name: str, spec: BuildSpec, kem_object: Path, *options: str) -> Iterator[Driver]:
    with scratch_folder(spec.settings.cache_dir / "work") as scratch:
        folder = Path(shutil.copytree(Path(__file__).with_name("drivers"), scratch / "driver"))
        for file in (kem_object, bundled("impls") / "common/kembench_memcheck.h"):
            shutil.copy(file, folder)
        command = [spec.toolchain.compiler, "-O1", *options, f"{name}.c", "kem.o"]
        command += size_defines(spec.implementation.parameters.sizes)
        command += library_options(spec, kem_object)
        spec.run_step([*command, "-o", PROGRAM], folder)
        yield Driver(spec, folder)
