"""Runs Yosys, nextpnr and ecppack, which are pinned WebAssembly builds."""

import sys
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from importlib.metadata import version
from pathlib import Path

from kembench_core.errors import KembenchError
from kembench_core.schemes.sources import SourceTree
from kembench_fpga.flow import Flow
from kembench_worker.host.cache import scratch_folder
from kembench_worker.sandbox import python_paths
from kembench_worker.sandbox.process import CommandFailed

_LAUNCHER = """
import importlib, sys
sys.exit(getattr(importlib.import_module(sys.argv[1]), sys.argv[2])(sys.argv[3:]))
"""
_PROGRESS_SECONDS = 1


@dataclass(frozen=True)
class Tool:
    name: str
    package: str
    log: str
    progress: Callable[[str], tuple[float, str]]
    """Reads from the log so far how far the tool has come, and what it is doing."""
    explain: Callable[[str, CommandFailed], KembenchError] = lambda log, failure: failure
    finish: Callable[[Path], None] = lambda folder: None
    """Derives further outputs from those that are too large to keep."""

    @property
    def version(self) -> str:
        return f"{self.package} {version(self.package)}"

    def made(
        self, arguments: Sequence[str], files: SourceTree, outputs: Sequence[str], flow: Flow
    ) -> Path:
        """Give a folder with what the tool makes of these files, cached by all that it gets."""

        def fill(folder: Path) -> None:
            with scratch_folder(folder.parent) as tree:
                files.write(tree)
                self.run(arguments, tree, flow)
                self.finish(tree)
                for name in outputs:
                    (tree / name).rename(folder / name)

        return flow.cached(self.name, fill, self.version, arguments, files.digest, outputs)

    def run(self, arguments: Sequence[str], cwd: Path, flow: Flow) -> None:
        """Paths must be relative to `cwd`: the tool has a /tmp of its own."""
        entry = (name.replace("-", "_") for name in (self.package, f"run_{self.name}"))
        launcher, due = [sys.executable, "-P", "-c", _LAUNCHER, *entry], 0.0

        def options(compiled: Path, home: Path) -> dict[str, object]:
            # More threads would compile it sooner, but not within 2 GB.
            env = {"YOWASP_CACHE_DIR": str(compiled), "HOME": str(home), "RAYON_NUM_THREADS": "2"}
            return {"env": env, "timeout": flow.settings.fpga_timeout}

        def prepare(folder: Path) -> None:
            flow.control.log(f"Compiling {self.name} for this machine. That happens once.")
            flow.control.progress(0, f"preparing {self.name}")
            trusted = replace(flow, confined=False)
            trusted.compile([*launcher, "--version"], folder, **options(folder, folder))

        def logged() -> str:
            return log.read_text(errors="replace") if (log := cwd / self.log).exists() else ""

        def attend() -> None:
            nonlocal due
            if time.monotonic() > due:
                due = time.monotonic() + _PROGRESS_SECONDS
                flow.control.progress(*self.progress(logged()))

        try:
            compiled = flow.cached("tools", prepare, self.name, self.version)
            command, readable = [*launcher, *arguments], (*python_paths(), compiled)
            flow.compile(command, cwd, *readable, attend=attend, **options(compiled, cwd))
        except CommandFailed as failure:
            summary = str(failure).partition("\n")[0].replace(sys.executable, self.name)
            raise self.explain(logged(), CommandFailed(summary, failure.output)) from None
