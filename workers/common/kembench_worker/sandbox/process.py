"""Child processes that can be timed out and cancelled, and that leave nothing running."""

import os
import re
import select
import shutil
import signal
import subprocess
import tempfile
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, nullcontext, suppress
from pathlib import Path
from subprocess import DEVNULL, PIPE
from typing import Any

import psutil

from kembench_core.errors import HostFault, KembenchError
from kembench_worker.control import Control
from kembench_worker.harness.protocol import ChannelClosed
from kembench_worker.sandbox import Sandbox

MAX_OUTPUT_BYTES = 16384
_POLL_SECONDS = 0.1
_SCHEDULER_SECONDS = 0.5
_MOST_CREDIT = 0.9  # so a timeout stretches to ten times its length at most

_SIGNAL_CAUSES: dict[int, str] = {
    signal.SIGSEGV: "an invalid memory access or a stack overflow",
    signal.SIGILL: "a trap, or an instruction that this CPU lacks",
    signal.SIGABRT: "an abort or a failed assertion",
    signal.SIGFPE: "a division by zero",
    signal.SIGXFSZ: "a file or an output over the sandbox's limit",
    signal.SIGSYS: "a system call that the sandbox forbids",
}
# What tools print when the host is short of something. A line that quotes the code does not count.
HOST_TROUBLE = re.compile(
    r"^(?:bwrap|setpriv|prlimit): |^(?!.*#error| *\d+ \| ).*?(?:Resource temporarily unavailable"
    r"|Cannot allocate memory|Too many open files|Input/output error|can't start new thread"
    r"|Killed signal terminated program|unable to execute command: Killed"
    r"|\*\*\* \[.*\] (?:Killed|Terminated|Error 137|Error 143)$|signal: 9, SIGKILL)",
    re.MULTILINE,
)


class CommandFailed(KembenchError):
    """A tool failed or took too long."""

    def __init__(self, summary: str, output: str = "") -> None:
        super().__init__(f"{summary}\n{output}".strip())
        self.output = output


class _Child:
    """A process, with a deadline that leaves out pauses and time in which it was given no CPU."""

    def __init__(self, process: subprocess.Popen[bytes], control: Control, confined: bool) -> None:
        self.process, self.control, self._is_confined = process, control, confined
        self.allow(0)

    def allow(self, deadline: float) -> None:
        self.deadline = deadline - self.control.activity.paused_seconds
        self._queued: dict[int, int] = {}
        self._due = time.monotonic() + _POLL_SECONDS

    def is_overdue(self) -> bool:
        if (now := time.monotonic()) > self._due:
            self._due = now + _SCHEDULER_SECONDS
            self.deadline += min(self._newly_queued_seconds(), _MOST_CREDIT * _SCHEDULER_SECONDS)
        return now > self.deadline + self.control.activity.paused_seconds

    def _newly_queued_seconds(self) -> float:
        """Ask the scheduler how long the child has been ready to run without running."""
        waits = [0]
        with suppress(psutil.Error, OSError):
            child = psutil.Process(self.process.pid)
            for pid in (one.pid for one in (child, *child.children(recursive=True))):
                queued = int(Path(f"/proc/{pid}/schedstat").read_text().split()[1])
                waits.append(queued - self._queued.get(pid, queued))
                self._queued[pid] = queued
        return max(waits) / 1e9

    def ending(self, name: str, output: str) -> str:
        """Say how it has ended. Raise `HostFault` if the host killed it, or lacked something."""
        code = self.process.returncode
        number = code - 128 if self._is_confined and code > 128 else -code  # of a signal
        ending = f"exited with status {code}"
        if number > 0:
            sign = next((one.name for one in signal.Signals if one == number), f"signal {number}")
            cause = _SIGNAL_CAUSES.get(number)
            ending = f"crashed with {sign} ({cause})" if cause else f"was killed by {sign}"
        if number in (signal.SIGKILL, signal.SIGTERM) or HOST_TROUBLE.search(output):
            raise HostFault(f"{name} {ending}, for a fault of the host.\n{output}".strip())
        return ending


@contextmanager
def _started(
    command: Sequence[str], control: Control, confined: bool, **options: Any
) -> Iterator[_Child]:
    """Start a process group, and kill it on leaving.

    If this process is killed first, a guardian's input ends, and that kills the group.
    """
    process = subprocess.Popen(command, start_new_session=True, **options)
    with process, ExitStack() as cleanup:
        cleanup.callback(_kill_group, process.pid)
        control.activity.process_groups.add(process.pid)
        cleanup.callback(control.activity.process_groups.discard, process.pid)
        sh = ["/bin/sh", "-c", f"read _; kill -KILL -{process.pid}"]
        guardian = subprocess.Popen(sh, cwd="/", stdin=PIPE, stderr=DEVNULL, start_new_session=True)
        cleanup.callback(cleanup.enter_context(guardian).kill)
        yield _Child(process, control, confined)


def _kill_group(leader: int) -> None:
    with suppress(ProcessLookupError):
        os.killpg(leader, signal.SIGKILL)


def _inherited(*names: str) -> dict[str, str]:
    return {name: os.environ[name] for name in names if name in os.environ}


def run_command(
    command: Sequence[str],
    *,
    cwd: Path,
    control: Control,
    timeout: float,
    env: Mapping[str, str] | None = None,
    attend: Callable[[], None] = lambda: None,
    sandbox: Sandbox | None = None,
) -> str:
    """Run a tool and return the start of its output. It sees PATH, and `env` or else HOME.

    `attend` is called at every poll.
    """
    control.checkpoint()
    home = _inherited("HOME") if env is None and not sandbox else {}
    env = {**_inherited("PATH"), **home, **(env or {}), "LC_ALL": "C", "TMPDIR": str(cwd)}
    with (
        tempfile.TemporaryFile() as capture,
        sandbox.watched() if sandbox else nullcontext() as watch,
    ):
        words = sandbox.wrap(command, cwd, watch.cgroup) if sandbox and watch else command
        streams = {"stdin": DEVNULL, "stdout": capture, "stderr": capture}
        with _started(words, control, bool(sandbox), cwd=cwd, env=env, **streams) as child:
            child.allow(time.monotonic() + timeout)
            process, ended = child.process, False
            # A thread learns of the end at once. `wait` with a timeout sleeps for up to 50 ms.
            (waiter := threading.Thread(target=process.wait, daemon=True)).start()
            while not ended:
                overdue = child.is_overdue()  # this process may have been the one to stop
                waiter.join(_POLL_SECONDS)
                ended = process.returncode is not None
                if watch and (excess := watch.excess(process.pid, at_once=ended)):
                    raise CommandFailed(f"{command[0]} {excess}, which is the sandbox's limit.")
                control.checkpoint()
                attend()
                if overdue and not ended:
                    raise CommandFailed(f"{command[0]} did not finish within {timeout:g} s.")
        capture.seek(0)
        output = capture.read(MAX_OUTPUT_BYTES).decode(errors="replace").strip()
    if process.returncode:
        raise CommandFailed(f"{command[0]} {child.ending(command[0], output)}.", output)
    return output


def tool_version(tool: str) -> str | None:
    """Give the first line of `--version`, or None if the tool is missing or does not work."""
    if not shutil.which(tool):
        return None
    result = subprocess.run([tool, "--version"], capture_output=True, text=True, check=False)
    return (result.stdout or result.stderr).partition("\n")[0] if result.returncode == 0 else None


class PipeChannel:
    """A `Channel` over a child's standard input and output."""

    def __init__(self, child: _Child) -> None:
        pipes = filter(None, (child.process.stdin, child.process.stdout, child.process.stderr))
        self._to_child, self._from_child, self._chatter = (pipe.fileno() for pipe in pipes)
        self._child, self._deadline = child, 0.0
        self._received, self._last_words = bytearray(), b""
        for descriptor in (self._to_child, self._from_child, self._chatter):
            os.set_blocking(descriptor, False)

    def send(self, data: bytes, deadline: float) -> None:
        while data:
            self._wait(self._to_child, select.POLLOUT, deadline)
            try:
                data = data[os.write(self._to_child, data) :]
            except BrokenPipeError:
                raise self._closed() from None

    def receive(self, length: int, deadline: float) -> bytes:
        while len(self._received) < length:
            self._wait(self._from_child, select.POLLIN, deadline)
            if not (chunk := os.read(self._from_child, 1 << 16)):
                raise self._closed()
            self._received += chunk
        data = bytes(self._received[:length])
        del self._received[:length]
        return data

    def take_printed(self) -> str:
        """Give the end of what the child has printed on standard error since the last call."""
        self._drain_chatter()
        printed, self._last_words = self._last_words, b""
        return printed.decode(errors="replace").strip()

    def _wait(self, descriptor: int, event: int, deadline: float) -> None:
        poller = select.poll()
        poller.register(descriptor, event)
        poller.register(self._chatter, select.POLLIN)
        if deadline != self._deadline:
            self._deadline = deadline
            self._child.allow(deadline)
        while True:
            self._child.control.checkpoint()
            overdue = self._child.is_overdue()  # this process may have been the one to stop
            ready = dict(poller.poll(1000 * _POLL_SECONDS))
            if self._chatter in ready:
                self._drain_chatter()
            if descriptor in ready:
                return
            if overdue:
                raise TimeoutError

    def _drain_chatter(self) -> None:
        """Keep the end of what the child prints, so that printing can fill no pipe or disk."""
        with suppress(BlockingIOError):
            self._last_words = (self._last_words + os.read(self._chatter, 1 << 16))[-500:]

    def _closed(self) -> ChannelClosed:
        with suppress(subprocess.TimeoutExpired):
            self._child.process.wait(timeout=2)
        printed, ending = self.take_printed(), "closed the harness's connection"
        if self._child.process.returncode is not None:
            ending = self._child.ending("A program", printed)
        return ChannelClosed(f"{ending}." + (f"\nIt last printed: {printed}" if printed else ""))


@contextmanager
def converse(
    command: Sequence[str],
    *,
    cwd: Path,
    control: Control,
    sandbox: Sandbox | None = None,
    env: Mapping[str, str] | None = None,
) -> Iterator[PipeChannel]:
    """Start a program with only the given environment, and kill it on leaving."""
    if sandbox:
        command, env = sandbox.wrap(command, cwd), {**_inherited("PATH"), **(env or {})}
    pipes = {"stdin": PIPE, "stdout": PIPE, "stderr": PIPE}
    with _started(command, control, bool(sandbox), cwd=cwd, env=env or {}, **pipes) as child:
        yield PipeChannel(child)
