"""Child processes that can be timed out and cancelled, and that leave nothing running."""

import os
import re
import select
import shutil
import signal
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, nullcontext, suppress
from pathlib import Path

import psutil

from kembench_core.errors import HostFault, KembenchError
from kembench_worker import sandbox as limits
from kembench_worker.control import Control
from kembench_worker.harness.protocol import ChannelClosed
from kembench_worker.sandbox import BWRAP, Sandbox, Watch
from kembench_worker.sandbox.cgroups import memory_cap

MAX_OUTPUT_BYTES = 16384
_POLL_SECONDS = 0.1
_SCHEDULER_SECONDS = 0.5
_MOST_CREDIT = 0.9  # so a timeout stretches to ten times its length at most

_SIGNAL_CAUSES = {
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


def _kill_group(leader: int) -> None:
    with suppress(ProcessLookupError):
        os.killpg(leader, signal.SIGKILL)


@contextmanager
def _process_group(process: subprocess.Popen[bytes], control: Control) -> Iterator[None]:
    """Start a process group with a guardian.

    If this process is killed, the guardian's input ends, and it kills the group.
    """
    command = ["/bin/sh", "-c", f"read _; kill -KILL -{process.pid}"]
    with process, ExitStack() as cleanup:
        cleanup.callback(_kill_group, process.pid)
        control.activity.process_groups.add(process.pid)
        cleanup.callback(control.activity.process_groups.discard, process.pid)
        guardian = subprocess.Popen(
            command,
            cwd="/",
            stdin=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
        cleanup.enter_context(guardian)
        cleanup.callback(guardian.kill)
        yield


@contextmanager
def _tidied(watch: Watch | None) -> Iterator[None]:
    try:
        yield
    finally:
        if watch:
            watch.tidy()


class _Patience:
    """A deadline that leaves out pauses, and time in which a busy host gave the child no CPU."""

    def __init__(self, process: subprocess.Popen[bytes], control: Control, deadline: float) -> None:
        self.deadline = self.asked = deadline
        self._process, self._activity = process, control.activity
        self._paused = control.activity.paused_seconds
        self._queued: dict[int, int] = {}
        self._due = time.monotonic() + _POLL_SECONDS

    def has_run_out(self) -> bool:
        now = time.monotonic()
        if now > self._due:
            self._due = now + _SCHEDULER_SECONDS
            self.deadline += min(self._newly_queued_seconds(), _MOST_CREDIT * _SCHEDULER_SECONDS)
        return now > self.deadline + self._activity.paused_seconds - self._paused

    def _newly_queued_seconds(self) -> float:
        """Ask the scheduler how long the child has been ready to run without running."""
        waits = [0]
        with suppress(psutil.Error, OSError):
            child = psutil.Process(self._process.pid)
            for pid in (one.pid for one in (child, *child.children(recursive=True))):
                queued = int(Path(f"/proc/{pid}/schedstat").read_text().split()[1])
                waits.append(queued - self._queued.get(pid, queued))
                self._queued[pid] = queued
        return max(waits) / 1e9


def _inherited(*names: str) -> dict[str, str]:
    return {name: os.environ[name] for name in names if name in os.environ}


def run_command(
    command: Sequence[str],
    *,
    cwd: Path,
    control: Control,
    timeout: float,
    env: Mapping[str, str] | None = None,
    attend: Callable[[int], float] = lambda group: 0,
    sandbox: Sandbox | None = None,
) -> str:
    """Run a tool and return the start of its output. By default it sees only PATH and HOME.

    `attend` gets the process group at every poll, and gives seconds to add to the timeout.
    """
    control.checkpoint()
    if env is None:
        env = _inherited("PATH") if sandbox else _inherited("PATH", "HOME")
    elif sandbox:
        env = {**_inherited("PATH"), **env}
    cap = memory_cap(limits.MEMORY_BYTES) if sandbox else nullcontext()
    with tempfile.TemporaryFile() as capture, cap as cgroup:
        watch = Watch(sandbox, cgroup) if sandbox else None
        process = subprocess.Popen(
            sandbox.wrap(command, cwd, cgroup) if sandbox else command,
            cwd=cwd,
            env={**env, "LC_ALL": "C", "TMPDIR": str(cwd)},
            stdin=subprocess.DEVNULL,
            stdout=capture,
            stderr=capture,
            start_new_session=True,
        )
        patience, ended = _Patience(process, control, time.monotonic() + timeout), False
        with _tidied(watch), _process_group(process, control):
            while not ended:
                with suppress(subprocess.TimeoutExpired):
                    process.wait(_POLL_SECONDS)
                ended = process.returncode is not None
                if watch and (excess := watch.excess(process.pid, at_once=ended)):
                    raise CommandFailed(f"{command[0]} {excess}, which is the sandbox's limit.")
                control.checkpoint()
                patience.deadline += attend(process.pid)
                if not ended and patience.has_run_out() and process.poll() is None:
                    raise CommandFailed(f"{command[0]} did not finish within {timeout:g} s.")
        capture.seek(0)
        output = capture.read(MAX_OUTPUT_BYTES).decode(errors="replace").strip()
    if process.returncode:
        _blame_the_host_if_due(command[0], process, output)
        raise CommandFailed(f"{command[0]} {_describe_exit(process)}.", output)
    return output


def tool_version(tool: str) -> str | None:
    """Give the first line of `--version`, or None if the tool is missing or does not work."""
    if not shutil.which(tool):
        return None
    result = subprocess.run([tool, "--version"], capture_output=True, text=True, check=False)
    return (result.stdout or result.stderr).partition("\n")[0] if result.returncode == 0 else None


def _exit_code(process: subprocess.Popen[bytes]) -> int:
    """Give the exit status, or minus the signal, which bubblewrap passes on as 128 more."""
    is_confined = isinstance(process.args, list) and BWRAP in process.args[:4]
    return (
        128 - process.returncode if is_confined and process.returncode > 128 else process.returncode
    )


def _blame_the_host_if_due(name: str, process: subprocess.Popen[bytes], output: str) -> None:
    """Raise `HostFault` if the process was killed from outside, or the host lacked something."""
    if _exit_code(process) in (-signal.SIGKILL, -signal.SIGTERM) or HOST_TROUBLE.search(output):
        raise HostFault(
            f"{name} {_describe_exit(process)}, for a fault of the host.\n{output}".strip()
        )


def _describe_exit(process: subprocess.Popen[bytes]) -> str:
    code = _exit_code(process)
    if code >= 0:
        return f"exited with status {code}"
    name = next((s.name for s in signal.Signals if s == -code), f"signal {-code}")
    cause = next((text for s, text in _SIGNAL_CAUSES.items() if s == -code), None)
    return f"crashed with {name} ({cause})" if cause else f"was killed by {name}"


class PipeChannel:
    """A `Channel` over a child's standard input and output."""

    def __init__(self, process: subprocess.Popen[bytes], control: Control) -> None:
        assert process.stdin and process.stdout and process.stderr
        self._process = process
        self._control = control
        self._to_child = process.stdin.fileno()
        self._from_child = process.stdout.fileno()
        self._chatter = process.stderr.fileno()
        self._received = bytearray()
        self._last_words = b""
        self._patience = _Patience(process, control, 0)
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
            chunk = os.read(self._from_child, 1 << 16)
            if not chunk:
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
        if deadline != self._patience.asked:
            self._patience = _Patience(self._process, self._control, deadline)
        while True:
            self._control.checkpoint()
            overdue = self._patience.has_run_out()  # this process may have been the one to stop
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
        try:
            self._process.wait(timeout=2)
            ending = _describe_exit(self._process)
        except subprocess.TimeoutExpired:
            ending = "closed the harness's connection"
        printed = self.take_printed()
        if self._process.returncode is not None:
            _blame_the_host_if_due("A program", self._process, printed)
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
    pipe, env = subprocess.PIPE, env or {}
    if sandbox:
        command, env = sandbox.wrap(command, cwd), {**_inherited("PATH"), **env}
    process = subprocess.Popen(
        command, cwd=cwd, env=env, stdin=pipe, stdout=pipe, stderr=pipe, start_new_session=True
    )
    with _process_group(process, control):
        yield PipeChannel(process, control)
