"""Where the steps of a flow run: their cache, their share of the host, and their progress."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from kembench_core.schemes.sources import SourceTree
from kembench_worker.control import Control
from kembench_worker.host.cache import cache_key, cached_folder
from kembench_worker.host.hostlock import host_lock, host_share
from kembench_worker.sandbox import Sandbox
from kembench_worker.sandbox.process import run_command, tool_version
from kembench_worker.settings import RunnerSettings

PRINTED = "kembench-printed.txt"


@dataclass(frozen=True)
class Flow:
    settings: RunnerSettings
    control: Control
    confined: bool = False
    """The design is a user's own."""

    def part(self, start: float, end: float, label: str = "") -> "Flow":
        """Give a flow for a step whose progress from 0 to 1 fills this stretch of the bar."""
        return replace(self, control=self.control.part(start, end, label))

    @property
    def silent(self) -> "Flow":
        """A flow for a step that runs beside the one whose progress is shown."""
        return replace(self, control=replace(self.control, progress=lambda *_: None))

    def cached(self, step: str, fill: Callable[[Path], Any], *inputs: object) -> Path:
        """Give a step's cached folder. If several workers want it at once, one of them fills it."""
        root, key = self.settings.cache_dir / "fpga" / step, cache_key(*inputs)
        root.mkdir(parents=True, exist_ok=True)
        purpose = f"doing the same step ({step})"
        with host_lock(root / f"{key}.lock", self.control, exclusive=True, purpose=purpose):
            return cached_folder(root, key, fill)

    def made(self, command: Sequence[str], files: SourceTree, *inputs: object) -> Path:
        """Give the folder in which a command has run among these files. PRINTED has its output."""

        def fill(folder: Path) -> None:
            files.write(folder)
            (folder / PRINTED).write_text(self.compile(command, folder))

        tool = command[0]
        return self.cached(tool, fill, tool_version(tool), command, files.digest, *inputs)

    def compile(self, command: Sequence[str], cwd: Path, *readable: Path, **options: Any) -> str:
        """Run a tool, in the sandbox if the design is a user's. `options` are `run_command`'s."""
        options.setdefault("timeout", self.settings.build_timeout)
        sandbox = Sandbox(cwd, readable) if self.confined else None
        with host_share(self.settings.host_lock, self.control):
            return run_command(command, cwd=cwd, control=self.control, sandbox=sandbox, **options)
