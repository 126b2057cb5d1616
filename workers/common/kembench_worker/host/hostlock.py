"""Keeps every kembench process on a host quiet while one of them is timing.

Turns come in the order of asking: each process has a file with its number, as in Lamport's bakery
algorithm. It locks the file, so its death shows at once, and touches it at each checkpoint, so a
standstill shows after a while. Work that shares the lock pauses when timing wants the host.
"""

import fcntl
import os
import tempfile
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext, suppress
from pathlib import Path

from pydantic import BaseModel, ValidationError

from kembench_core.vocabulary.model import Text
from kembench_worker.control import Control

LEAST_TURN_SECONDS = 2.0
"""Shared work keeps the host for this long, so that a stream of timings cannot starve it."""
STALE_SECONDS = 15.0
"""A ticket that has not been touched for this long is passed over, and so loses the lock."""

_POLL_SECONDS = 0.05
_SIZE = 1024  # each write has this length, so that it replaces the whole of the last one


class _Claim(BaseModel):
    number: int | None = None
    """None while its process is choosing one."""
    exclusive: bool = True
    owner: Text = "another process"
    purpose: Text = "starting"
    name: str = ""

    @property
    def place(self) -> tuple[int, str]:
        return self.number or 0, self.name


class _Ticket:
    def __init__(self, descriptor: int, path: Path, claim: _Claim, control: Control) -> None:
        self._descriptor, self._path, self._claim, self._control = descriptor, path, claim, control
        self._held_since: float | None = None
        self._attended = time.monotonic()

    def take(self, *, pausing: bool = False) -> None:
        """Go to the end of the queue, and wait until no rival is ahead."""
        control, named, self._held_since = self._control, None, None
        self._join_queue()
        if self._blocker():
            with control.activity.paused() if pausing else nullcontext(), ExitStack() as cleanup:
                cleanup.callback(control.waiting, None)
                while blocker := self._blocker():
                    reason = f"{'Pausing' if pausing else 'Waiting'} for another kembench process"
                    reason += f" on this host: {blocker.owner} is {blocker.purpose}"
                    if blocker.number and reason != named:
                        control.log(f"{reason}.")
                        control.waiting(named := reason)
                    control.stop.wait(_POLL_SECONDS)
                    control.checkpoint()
        self._held_since = time.monotonic()

    def attend(self) -> None:
        """Show progress. Queue again if the lock was lost meanwhile, or if timing wants it."""
        now, since = time.monotonic(), self._held_since
        is_lost, self._attended = now - self._attended > STALE_SECONDS, now
        may_yield = since and not self._claim.exclusive and now - since > LEAST_TURN_SECONDS
        if since and (is_lost or (may_yield and any(one.exclusive for one in self._others()))):
            self.take(pausing=True)
        elif is_lost:
            self._join_queue()
        else:
            os.utime(self._descriptor)

    def _join_queue(self) -> None:
        self._write(None)
        self._write(1 + max((other.number or 0 for other in self._others()), default=0))

    def _write(self, number: int | None) -> None:
        self._claim.number = number
        os.pwrite(self._descriptor, self._claim.model_dump_json().encode().ljust(_SIZE), 0)

    def _blocker(self) -> _Claim | None:
        """Give the first claim ahead that cannot hold the lock together with this one."""
        rivals = (one for one in self._others() if one.exclusive or self._claim.exclusive)
        ahead = (rival for rival in rivals if rival.place < self._claim.place)
        return min(ahead, key=lambda claim: claim.place, default=None)

    def _others(self) -> list[_Claim]:
        paths = (path for path in self._path.parent.glob("*.ticket") if path != self._path)
        return list(filter(None, map(_read_if_live, paths)))


def _read_if_live(path: Path) -> _Claim | None:
    try:
        with os.fdopen(os.open(path, os.O_RDONLY | os.O_NONBLOCK | os.O_NOFOLLOW), "rb") as file:
            content = file.read(_SIZE)
            is_stale = time.time() - os.fstat(file.fileno()).st_mtime > STALE_SECONDS
            if content or is_stale:  # its process locks it before the first write
                with suppress(BlockingIOError):
                    fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
                    path.unlink()  # that process has died
                    return None
        return None if is_stale else _Claim.model_validate_json(content)
    except ValidationError:  # it is being written
        return _Claim()
    except OSError:  # it has gone, or it was abandoned by another user
        return None


@contextmanager
def host_lock(
    path: Path, control: Control, *, exclusive: bool, purpose: str = "building or checking"
) -> Iterator[None]:
    """Hold a lock. Builds and checks share the host's, and timing holds it alone."""
    queue = path.with_name(f"{path.name}.queue")
    with suppress(FileExistsError):
        queue.mkdir()
        queue.chmod(0o1777)  # all users of the host share it
    with ExitStack() as cleanup:
        descriptor, name = tempfile.mkstemp(".ticket", dir=queue)
        cleanup.callback(os.close, descriptor)
        cleanup.callback((own := queue / Path(name).name).unlink, missing_ok=True)
        os.fchmod(descriptor, 0o644)
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        owner, purpose = control.owner[:150], purpose[:80]
        claim = _Claim(exclusive=exclusive, owner=owner, purpose=purpose, name=own.name)
        ticket = _Ticket(descriptor, own, claim, control)
        control.activity.duties.append(ticket.attend)
        cleanup.callback(control.activity.duties.remove, ticket.attend)
        ticket.take()
        yield


def host_share(path: Path, control: Control) -> AbstractContextManager[None]:
    return host_lock(path, control, exclusive=False)


def quiet_host(path: Path, control: Control) -> AbstractContextManager[None]:
    return host_lock(path, control, exclusive=True, purpose="timing")
