"""Settings of a machine that builds and measures."""

import os
import socket
from pathlib import Path
from typing import ClassVar

from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat
from pydantic_settings import BaseSettings, SettingsConfigDict

from kembench_core.jobs.plan import Checks


def _default_cache() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "kembench"


class RunnerSettings(BaseSettings):
    """Each field is read from the environment variable KEMBENCH_<FIELD>."""

    model_config = SettingsConfigDict(env_prefix="KEMBENCH_", env_ignore_empty=True)

    cache_dir: Path = Field(default_factory=_default_cache)
    cache_mib: NonNegativeInt = 4096
    testbed: str = Field(default_factory=socket.gethostname)
    cpu: NonNegativeInt | None = None
    call_timeout: PositiveFloat = 10
    quiet_timeout: NonNegativeFloat = 15
    gate_timeout: NonNegativeFloat = 120
    build_timeout: PositiveFloat = 300
    fpga_timeout: PositiveFloat = 3600
    board: str | None = None
    probe_serial: str | None = Field(None, pattern=r"^[A-Za-z0-9][A-Za-z0-9_.-]{0,63}$")
    fpga_port: Path | None = None
    fpga_openocd_config: str = "board/radiona_ulx3s.cfg"
    host_lock: Path = Path("/tmp/kembench-host.lock")
    checks: Checks = "auto"
    """Those of a job that does not say."""
    share_objects: bool = False
    """Users' builds may reuse one another's compiled files. A local command turns it on."""
    prefixes: str = ""
    """Where a manifest's `prefix` may lead, with colons between. A local command allows any: *."""
    sandboxed: ClassVar[bool] = True


class TrustingSettings(RunnerSettings):
    """For `--no-sandbox`. No variable turns the sandbox off, so no worker runs without it."""

    sandboxed: ClassVar[bool] = False
