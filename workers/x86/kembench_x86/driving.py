"""Links a KEM's object with one of the programs in drivers/, and runs that."""

import shutil
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from kembench_core.bundled import bundled
from kembench_worker.build.spec import DOES_NOT_LINK, BuildSpec
from kembench_worker.harness.kem_harness import size_defines
from kembench_worker.host.scratch import scratch_folder
from kembench_worker.sandbox.process import CommandFailed
from kembench_x86.build import Build, library_options

DRIVER_FOLDER = Path(__file__).parent / "drivers"
PROGRAM = "./driver"
FINISHED = "kembench: done"


@dataclass(frozen=True)
class Driver:
    spec: BuildSpec
    folder: Path

    def run(self, command: Sequence[str], env: Mapping[str, str] | None = None) -> str:
        """Run the driver and give what it printed, whether it failed or not."""
        try:
            return self.spec.run_tool(command, self.folder, env)
        except CommandFailed as failure:
            return str(failure)


@contextmanager
def driver(name: str, spec: BuildSpec, build: Build, *options: str) -> Iterator[Driver]:
    implementation = spec.implementation
    with scratch_folder(spec.settings.cache_dir / "work") as scratch:
        folder = Path(shutil.copytree(DRIVER_FOLDER, scratch / "driver"))
        for file in (build.kem_object, bundled("impls") / "common/kembench_memcheck.h"):
            shutil.copy(file, folder)
        command = [spec.toolchain.compiler, "-O1", *options, f"{name}.c", "kem.o"]
        command += size_defines(implementation.parameters.sizes)
        command += library_options(spec, build.kem_object)
        spec.run_step([*command, "-o", PROGRAM], folder, DOES_NOT_LINK)
        yield Driver(spec, folder)
