"""A private Redis, on a free loopback port and behind a password. It saves nothing."""

import secrets
import shutil

from redis import Redis, RedisError

from kembench.stack.network import LOOPBACK, free_port
from kembench.stack.supervisor import Service, Supervisor
from kembench_core.errors import KembenchError

REMEDY = "./run installs it, or: apt install redis-server"


def installation() -> str | None:
    return shutil.which("redis-server") or shutil.which("valkey-server")


def start_redis(supervisor: Supervisor) -> str:
    """Return the broker's URL once it answers."""
    if not (program := installation()):
        raise KembenchError(f"Redis is not installed. {REMEDY}")
    # With the same port and password, a worker that was started by hand finds the broker again.
    earlier = dict(line.split(maxsplit=1) for line in supervisor.read("redis.conf").splitlines())
    port = free_port(int(earlier.get("port", 0)))
    password = earlier.get("requirepass") or secrets.token_hex(24)
    options = {"bind": LOOPBACK, "port": port, "requirepass": password, "save": '""'}
    config = supervisor.write("redis.conf", "\n".join(f"{k} {v}" for k, v in options.items()))
    supervisor.start(Service("redis", [program, config, "--dir", config.parent], {}))
    url = f"redis://:{password}@{LOOPBACK}:{port}/0"
    supervisor.wait_until(lambda: complaint(url) is None, "redis")
    return url


def complaint(url: str) -> str | None:
    """Say why the Redis at `url` cannot be used, if it cannot."""
    try:
        with Redis.from_url(url, retry=None, socket_timeout=2, socket_connect_timeout=2) as client:
            client.ping()
    except RedisError as error:
        return str(error)
    return None
