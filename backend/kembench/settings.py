"""Settings of the server."""

import os
from pathlib import Path
from typing import Literal

from pydantic import Field, PositiveInt, PostgresDsn, RedisDsn
from pydantic_settings import BaseSettings, SettingsConfigDict

from kembench_core.errors import InputError

LogFormat = Literal["text", "json"]


def default_data_dir() -> Path:
    return Path(os.environ.get("XDG_DATA_HOME") or Path.home() / ".local/share") / "kembench/data"


class ServerSettings(BaseSettings):
    """Each field is read from the environment variable KEMBENCH_<FIELD>."""

    model_config = SettingsConfigDict(
        env_prefix="KEMBENCH_", env_ignore_empty=True, hide_input_in_errors=True
    )

    database_url: PostgresDsn | None = None
    redis_url: RedisDsn | None = None
    admin_token_file: Path | None = None
    """`up` sets it, so that the commands on the pages can name it."""
    public_results: bool = False
    lease_seconds: float = Field(15, ge=2)
    max_attempts: PositiveInt = 3
    max_queued: PositiveInt = 10_000
    log_format: LogFormat = "text"

    def required(self, name: Literal["database_url", "redis_url"]) -> str:
        if not (url := getattr(self, name)):
            raise InputError(f"Set KEMBENCH_{name.upper()}, or use `kembench up`.")
        return str(url)
