"""Confines the tools and programs that touch a user's code, with bubblewrap.

docs/own-code.md has the threat model."""

import os
import secrets
import shutil
import site
import stat
import subprocess
import sys
import time
import zlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import psutil

from kembench_core.errors import Unsupported
from kembench_core.schemes.catalog import Implementation
from kembench_worker.sandbox.cgroups import Cgroup, memory_cap
from kembench_worker.sandbox.syscalls import filter_descriptor
from kembench_worker.settings import RunnerSettings

REMEDY = (
    "apt install bubblewrap libseccomp2, and allow unprivileged user namespaces. Ubuntu from 24.04 "
    "needs `sysctl kernel.apparmor_restrict_unprivileged_userns=0` on the host, for containers "
    "too, or an AppArmor profile that gives bwrap `userns`. In Docker, also turn off seccomp, "
    "AppArmor and the masked system paths for this container"
)
MEMORY_BYTES = 4 << 30
DISK_BYTES = 1 << 30
FILES = 50_000
PROCESSES = 256

_GROUP = 65533  # that of every sandbox of root's. It has no account, and neither have their users.
_UNASSIGNED_USERS = (range(0x7000_0000, 0x7FFE_0000), range(61184, 65520))
"""The second is for a container that has only 65,536 ids."""
# Joins a cgroup, and opens the filter for bubblewrap.
_START = '[ -z "$1" ] || echo $$ >"$1/cgroup.procs" || exit; exec 9<"$2"; shift 2; exec "$0" "$@"'
_SYSTEM = ("/usr", "/bin", "/lib", "/lib64", "/etc/alternatives", "/etc/ld.so.cache")
_TOOLS = (
    *("gcc", "g++", "clang", "arm-none-eabi-gcc", "objcopy", "objdump", "valgrind"),
    *("verilator", "prlimit", "make", "cmake"),
)
_INSTALLED_PARTS = (
    *("bin", "lib*", "include", "debian", "*-*-*", "pyvenv.cfg"),
    *("share/verilator", "share/cmake-*"),
)
_INSPECTION_SECONDS = 0.3


@dataclass(frozen=True)
class Sandbox:
    """It sees the system's programs and the paths here. It has no network and no environment."""

    writable: Path | None = None
    readable: tuple[Path, ...] = ()
    processes: int = PROCESSES
    """And threads. With 0, the program can start only threads."""
    address_space: int | None = None
    """For a program that no `Watch` looks after."""
    counters: bool = False
    """It may open the processor's cycle counter."""
    reserves_memory: bool = True
    """It may map far more than it uses, as sanitizers and WebAssembly do."""
    installed: tuple[Path, ...] = ()
    """The folders of libraries. It can read them, and they stay their owner's."""

    def wrap(self, command: Sequence[str], cwd: Path, cgroup: Cgroup | None = None) -> list[str]:
        calls = f"/proc/{os.getpid()}/fd/{filter_descriptor(self.counters, self.processes > 0)}"
        words = ["/bin/sh", "-c", _START, "bwrap", str(cgroup.folder) if cgroup else "", calls]
        words += ["--die-with-parent", "--cap-drop", "ALL", "--seccomp", "9"]
        words += [f"--unshare-{kind}" for kind in ("pid", "net", "ipc", "uts", "cgroup-try")]
        words += ["--hostname", "sandbox", "--proc", "/proc", "--dev", "/dev"]
        for path in (*map(Path, _SYSTEM), *_installations(), *self.installed, *self.readable):
            words += _reachable(path, "--ro-bind-try")
        if self.writable:
            words += _reachable(self.writable, "--bind")
        words += ["--remount-ro", "/dev", "--remount-ro", "/", "--chdir", "/"]
        if os.geteuid() == 0:
            words += ["--cap-add", "CAP_SETUID", "--cap-add", "CAP_SETGID", "--", "setpriv"]
            user = _own_user(self.writable)
            words += [f"--reuid={user}", f"--regid={_GROUP}", "--clear-groups", "--inh-caps=-all"]
            for path in set(self.readable) - set(python_paths()):
                _hand_over(path, -1)
            if self.writable:
                _hand_over(self.writable, user)
        else:
            words += ["--unshare-user"]
        limits = [f"--nproc={self.processes or PROCESSES}", f"--fsize={DISK_BYTES}", "--core=0"]
        limits += [f"--as={self.address_space}"] if self.address_space else []
        limits += [] if cgroup or self.reserves_memory else [f"--data={MEMORY_BYTES}"]
        return [*words, "--", "prlimit", "--nofile=1024", *limits, "env", "-C", str(cwd), *command]

    @contextmanager
    def watched(self) -> Iterator["Watch"]:
        """Look after a tool, and then remove the links and special files that it has made.

        The worker reads its folder next. A link would lead it to the host's files.
        """
        with memory_cap(MEMORY_BYTES) as cgroup:
            try:
                yield Watch(self.writable, cgroup)
            finally:
                for path, status in _entries(self.writable) if self.writable else ():
                    if not (stat.S_ISREG(status.st_mode) or stat.S_ISDIR(status.st_mode)):
                        path.unlink(missing_ok=True)


def _reachable(path: Path, binding: str) -> list[str]:
    """Bind a path, with the folders above it, which bubblewrap would close to all but root."""
    above = [word for parent in path.parents[-2::-1] for word in ("--dir", str(parent))]
    return [*above, binding, str(path), str(path)]


def _entries(folder: Path) -> Iterator[tuple[Path, os.stat_result]]:
    """Walk a folder without following links."""
    for parent, folders, files in os.walk(folder):
        for name in (*folders, *files):
            with suppress(OSError):
                yield Path(parent, name), Path(parent, name).lstat()


@cache
def _spare_users() -> range:
    rows = (map(int, row.split()) for row in Path("/proc/self/uid_map").read_text().splitlines())
    most = max(first + count for first, _, count in rows)
    return next((users for users in _UNASSIGNED_USERS if users.stop <= most), _UNASSIGNED_USERS[-1])


def _own_user(writable: Path | None) -> int:
    """Give a sandbox of root's a user of its own, since the kernel counts processes by user.

    The tools of one build write to one folder, and so they share a user.
    """
    users = _spare_users()
    return users[(zlib.crc32(bytes(writable)) if writable else secrets.randbits(32)) % len(users)]


def _hand_over(path: Path, user: int) -> None:
    """Let any sandbox read these files despite a strict umask. A `user` other than -1 gets them."""
    with suppress(FileNotFoundError):
        for entry, status in [(path, path.lstat()), *_entries(path)]:
            with suppress(FileNotFoundError):
                os.chown(entry, user, _GROUP, follow_symlinks=False)
                wanted = status.st_mode | (status.st_mode & 0o500) >> 3
                if user < 0 and wanted != status.st_mode and not stat.S_ISLNK(status.st_mode):
                    entry.chmod(wanted)


def _parts_of(prefixes: Iterable[Path]) -> list[Path]:
    """List the installed parts of prefixes. A whole one, such as ~/.local, has the user's data."""
    outside = {p for p in prefixes if p != Path("/") and not p.is_relative_to("/usr")}
    return sorted(part for p in outside for pattern in _INSTALLED_PARTS for part in p.glob(pattern))


@cache
def rust_sysroot() -> Path | None:
    status, answer = subprocess.getstatusoutput("cd / && rustc --print sysroot 2>/dev/null")
    return None if status else Path(answer)


@cache
def _installations() -> list[Path]:
    found = [Path(path) for path in map(shutil.which, _TOOLS) if path]
    found += [root / "bin/rustc" for root in filter(None, [rust_sysroot()])]
    return _parts_of(path.parent.parent for tool in found for path in (tool, tool.resolve()))


@cache
def python_paths() -> tuple[Path, ...]:
    """Give what this interpreter needs to import its packages."""
    packages = [Path(folder) for folder in (*site.getsitepackages(), site.getusersitepackages())]
    prefixes = _parts_of(map(Path, {sys.prefix, sys.base_prefix}))
    ours = (one for folder in sys.path if folder for one in Path(folder).glob("kembench_*/"))
    return (*prefixes, *filter(Path.exists, packages), *ours)


class Watch:
    """Enforces the limits that the kernel does not put on several processes or files together."""

    def __init__(self, folder: Path | None, cgroup: Cgroup | None) -> None:
        self._folder, self.cgroup = folder, cgroup
        self._due = time.monotonic() + _INSPECTION_SECONDS

    def excess(self, pid: int, *, at_once: bool = False) -> str | None:
        """Name a limit that the program has passed, as the end of a sentence about it."""
        if time.monotonic() < self._due and not at_once:
            return None
        self._due = time.monotonic() + _INSPECTION_SECONDS
        memory = 0
        with suppress(psutil.Error):
            for process in psutil.Process(pid).children(recursive=True):
                with suppress(psutil.Error):
                    memory += process.memory_info().rss
        if memory > MEMORY_BYTES or (self.cgroup and self.cgroup.has_killed()):
            return f"used over {MEMORY_BYTES >> 20:,} MiB of memory"
        sizes = [status.st_size for _, status in _entries(self._folder)] if self._folder else []
        if sum(sizes) > DISK_BYTES or len(sizes) > FILES:
            return f"wrote over {DISK_BYTES >> 20:,} MiB, or over {FILES:,} files"
        return None


def sandbox_problem() -> str | None:
    """Say why the sandbox does not work here. Only a success is remembered, as a fault may pass."""
    try:
        _try_sandbox()
    except OSError as error:
        return f"there is no filter on system calls: {error}"
    except subprocess.CalledProcessError as failure:
        problem = str(failure.output).strip() or "bubblewrap failed"
        return problem if shutil.which("bwrap") else "bubblewrap is not installed"
    return None


@cache
def _try_sandbox() -> None:
    command = Sandbox().wrap(["true"], Path("/"))
    subprocess.check_output(command, stderr=subprocess.STDOUT, text=True)


def is_confined(implementation: Implementation, settings: RunnerSettings) -> bool:
    """Say whether the code must run in the sandbox.

    Raises `Unsupported` if the code needs a sandbox that this host cannot give.
    """
    if implementation.trusted or not settings.sandboxed:
        return False
    if problem := sandbox_problem():
        raise Unsupported(
            f"Code that is not built in needs the sandbox, which does not work here: {problem}. "
            f"Remedy: {REMEDY}. A local run of code that you trust can use --no-sandbox."
        )
    return True
