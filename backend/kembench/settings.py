"""Settings of the server."""

from pydantic import Field, PositiveInt, PostgresDsn, RedisDsn
from pydantic_settings import BaseSettings, SettingsConfigDict


class ServerSettings(BaseSettings):
    """Each field is read from the environment variable KEMBENCH_<FIELD>."""

    model_config = SettingsConfigDict(
        env_prefix="KEMBENCH_", env_ignore_empty=True, hide_input_in_errors=True
    )

    database_url: PostgresDsn | None = None
    redis_url: RedisDsn | None = None
    public_results: bool = False
    lease_seconds: float = Field(15, ge=2)
    max_attempts: PositiveInt = 3
