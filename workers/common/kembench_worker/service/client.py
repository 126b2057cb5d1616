"""A client of the server's REST API."""

import time
from collections.abc import Mapping
from contextlib import suppress
from typing import Annotated

import httpx
from pydantic import AnyHttpUrl, BaseModel, StringConstraints
from pydantic_settings import BaseSettings, SettingsConfigDict

from kembench_core.errors import InputError, KembenchError
from kembench_core.jobs.work import API_PREFIX

_LOOPBACK_HOSTS = ("127.0.0.1", "localhost", "[::1]")
BINARY = {"Content-Type": "application/octet-stream"}


class ClientSettings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="KEMBENCH_", env_ignore_empty=True)

    url: AnyHttpUrl = AnyHttpUrl("http://127.0.0.1:8000")
    token: Annotated[str, StringConstraints(strip_whitespace=True, pattern=r"^[!-~]*$")] = ""


class Unreachable(KembenchError):
    """The server is down or failing. The same request may work later."""


class Refused(InputError):
    """The server will not do this."""

    def __init__(self, status: int, detail: str) -> None:
        super().__init__(detail)
        self.status = status


class Client:
    def __init__(self, settings: ClientSettings) -> None:
        if not settings.token:
            raise InputError(
                "KEMBENCH_TOKEN is not set. `kembench up` writes a token to admin.token in its "
                "data folder, and `kembench token create` makes others."
            )
        self.url = str(settings.url).rstrip("/").removesuffix(API_PREFIX)
        self._http = httpx.Client(
            base_url=self.url + API_PREFIX,
            headers={"Authorization": f"Bearer {settings.token}"},
            # A proxy cannot reach this machine's loopback.
            trust_env=settings.url.host not in _LOOPBACK_HOSTS,
        )

    def request(
        self,
        method: str,
        path: str,
        body: BaseModel | bytes | None = None,
        headers: Mapping[str, str] | None = None,
        patience: float = 0,
        timeout: float = 30,
    ) -> httpx.Response:
        """While the server is unreachable, try again for `patience` seconds."""
        request = self._http.build_request(
            method,
            path,
            content=body if isinstance(body, bytes) else None,
            json=body.model_dump(mode="json") if isinstance(body, BaseModel) else None,
            headers=headers,
            timeout=httpx.Timeout(timeout, connect=5),
        )
        deadline = time.monotonic() + patience
        while time.monotonic() < deadline:
            with suppress(Unreachable):
                return self._send(request)
            time.sleep(0.5)
        return self._send(request)

    def _send(self, request: httpx.Request) -> httpx.Response:
        try:
            response = self._http.send(request)
        except httpx.TransportError as error:
            raise Unreachable(f"Cannot reach the server at {self.url}: {error}") from None
        if response.is_success:
            return response
        if response.headers.get("content-type") == "application/problem+json":
            detail = response.json()["detail"]
        else:
            detail = f"{response.url} answered {response.status_code} {response.reason_phrase}."
        if response.is_server_error:
            raise Unreachable(detail)
        raise Refused(response.status_code, detail)
