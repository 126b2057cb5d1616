"""A data folder and its services, which are restarted when they die, and die with their parent."""

import ctypes
import fcntl
import logging
import os
import pwd
import shutil
import signal
import subprocess
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO

from kembench_core.errors import InputError, KembenchError

MAX_LOG_BYTES = 10 << 20
_PR_SET_PDEATHSIG = 1
_PREDECESSOR_SECONDS, _START_SECONDS, _STOP_SECONDS, _RESTART_SECONDS = 30, 120, 8, 2

_libc = ctypes.CDLL(None)
_log = logging.getLogger(__name__)


class FolderInUse(InputError):
    pass


@dataclass
class Service:
    name: str
    command: Sequence[str | Path]
    env: Mapping[str, str]
    descriptors: Sequence[int] = ()
    user: pwd.struct_passwd | None = None
    stop_signal: signal.Signals | None = None
    """By default it gets SIGTERM, or SIGKILL if its parent has died."""
    process: subprocess.Popen[bytes] = field(init=False)
    started: float = 0


@dataclass
class Supervisor:
    """Use it from the main thread only: a child's life is tied to the thread that started it."""

    folder: Path
    lock: IO[str]
    """Every service inherits it, so it is free only when all have ended."""
    services: list[Service] = field(default_factory=list)

    def read(self, name: str) -> str:
        file = self.folder / name
        return file.read_text().strip() if file.exists() else ""

    def write(self, name: str, text: str) -> Path:
        """Replace a file in one step, with one that only its owner can read."""
        partial = self.folder / f"{name}.new"
        partial.unlink(missing_ok=True)
        partial.touch(0o600)
        partial.write_text(f"{text}\n")
        return partial.replace(self.folder / name)

    def start(self, service: Service) -> None:
        self.services.append(self._spawn(service))

    def run_once(self, service: Service) -> None:
        if self._spawn(service).process.wait():
            raise self._failure(service, "failed")

    def wait_until(self, ready: Callable[[], bool], name: str) -> None:
        """Fail at once if any service ends meanwhile."""
        for _ in _tries(_START_SECONDS):
            if ready():
                return
            for service in self.services:
                if service.process.poll() is not None:
                    raise self._failure(service, "stopped while starting")
        raise KembenchError(f"{name} did not become ready. The logs are in {self.folder}/logs.")

    def revive(self) -> None:
        """Also shorten a log that has grown too long. Its service keeps it open, and appends."""
        for service in self.services:
            log, age = self._log_of(service), time.monotonic() - service.started
            with suppress(OSError):
                if log.stat().st_size > MAX_LOG_BYTES:
                    shutil.copyfile(log, log.with_suffix(".log.1"))
                    os.truncate(log, 0)
            if service.process.poll() is not None and age > _RESTART_SECONDS:
                _log.warning("%s stopped. Restarting it; see %s.", service.name, log)
                self._spawn(service)

    def close(self) -> None:
        """Stop the services in reverse order, so that each can still reach those that it needs."""
        for service in reversed(self.services):
            service.process.send_signal(service.stop_signal or signal.SIGTERM)
            with suppress(subprocess.TimeoutExpired):
                service.process.wait(_STOP_SECONDS)
            service.process.kill()
            service.process.wait()

    def _spawn(self, service: Service) -> Service:
        parent, user = os.getpid(), service.user

        def follow_parent() -> None:  # runs after the change of user, which would reset it
            _libc.prctl(_PR_SET_PDEATHSIG, int(service.stop_signal or signal.SIGKILL))
            if os.getppid() != parent:
                os._exit(1)

        with self._log_of(service).open("ab") as log:
            service.process = subprocess.Popen(
                service.command,
                env=service.env,
                cwd="/" if user else None,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                pass_fds=[self.lock.fileno(), *service.descriptors],
                start_new_session=True,  # Ctrl-C reaches only the supervisor
                user=user.pw_uid if user else None,
                group=user.pw_gid if user else None,
                extra_groups=[] if user else None,
                preexec_fn=follow_parent,
            )
        service.started = time.monotonic()
        return service

    def _log_of(self, service: Service) -> Path:
        return self.folder / "logs" / f"{service.name}.log"

    def _failure(self, service: Service, what: str) -> KembenchError:
        log = self._log_of(service)
        ending = "\n".join(log.read_text(errors="replace").splitlines()[-10:])
        return KembenchError(f"{service.name} {what}. The end of {log}:\n{ending}")


def _tries(seconds: float) -> Iterator[None]:
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        yield
        time.sleep(0.05)


def _try_lock(file: IO[str]) -> bool:
    with suppress(BlockingIOError):
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        return True
    return False


@contextmanager
def supervising(path: Path) -> Iterator[Supervisor]:
    """Take a folder for this process, once the services of a killed predecessor have gone."""
    try:
        path.mkdir(0o700, parents=True, exist_ok=True)
        (path / "logs").mkdir(0o700, exist_ok=True)
        own, shared = ((path / name).open("a") for name in ("up.lock", "services.lock"))
    except OSError as error:
        raise InputError(f"Cannot use {path} as the data folder: {error.strerror}.") from None
    with own, shared:
        if not _try_lock(own):
            raise FolderInUse(
                f"Another `kembench up` is using {path}. Stop it, or choose a folder with --data."
            )
        if not any(_try_lock(shared) for _ in _tries(_PREDECESSOR_SECONDS)):
            raise KembenchError(f"Services of an earlier `kembench up` still run in {path}.")
        with closing(Supervisor(path.resolve(), shared)) as supervisor:
            yield supervisor
