"""The real command and the real services, as a user starts them."""

import os
import re
import signal
import subprocess
import sys
import time
from contextlib import contextmanager, suppress

import httpx
import psutil

COMMAND = [sys.executable, "-m", "kembench"]
INHERITED = (
    "KEMBENCH_CACHE_DIR",
    "KEMBENCH_HOST_LOCK",
    "KEMBENCH_QUIET_TIMEOUT",
    "KEMBENCH_GATE_TIMEOUT",
    "KEMBENCH_CHECKS",
)


def environment(**settings):
    """This process's, with only the given kembench settings, the build cache and the lock."""
    kept = {k: v for k, v in os.environ.items() if not k.startswith("KEMBENCH_") or k in INHERITED}
    return kept | {f"KEMBENCH_{name.upper()}": str(value) for name, value in settings.items()}


def kembench(*arguments, **settings):
    command = [*COMMAND, *map(str, arguments)]
    return subprocess.run(
        command, env=environment(**settings), capture_output=True, text=True, timeout=300
    )


def lines_on_screen(text):
    """How many lines a terminal of 100 columns needs."""
    return sum(max(1, -(-len(line.rstrip()) // 100)) for line in text.splitlines())


@contextmanager
def started(*arguments, prefix=(), log=None, **settings):
    """A command that runs until SIGTERM, and must then end well."""
    command = [*map(str, prefix), *COMMAND, *map(str, arguments)]
    with subprocess.Popen(command, env=environment(**settings), stderr=log) as process:
        try:
            yield process
        finally:
            process.send_signal(signal.SIGCONT)
            process.terminate()
    assert process.returncode == 0


def wait_for(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.1)
    return value


def are_gone(processes):
    def is_gone(process):
        try:
            return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    return all(map(is_gone, processes))


class Api(httpx.Client):
    def __init__(self, url, token=None):
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        super().__init__(base_url=f"{url}/api/v1", headers=headers, trust_env=False, timeout=30)

    def json(self, path, **query):
        return self.get(path, params=query).raise_for_status().json()

    def submit(self, *implementations, **options):
        reply = self.post("/jobs", json={"implementations": implementations, **options})
        assert reply.status_code == 202, reply.text
        return reply.json()["id"]

    def wait(self, job, *statuses, seconds=120):
        statuses = statuses or ("passed", "failed", "cancelled")
        wait_for(lambda: self.json(f"/jobs/{job}")["status"] in statuses, seconds)
        return self.json(f"/jobs/{job}")

    def wait_until_ready(self):
        def is_ready():
            with suppress(httpx.TransportError):
                return self.get("/ready").is_success

        wait_for(is_ready)

    def log(self, job):
        return "\n".join(line["text"] for line in self.json(f"/jobs/{job}/logs")["lines"])

    def new_token(self, role, name="test"):
        return self.post("/tokens", json={"name": name, "role": role}).raise_for_status().json()


class Stack:
    def __init__(self, process, data):
        self.process, self.data = process, data
        printed = ""
        while "Scripts:" not in printed:
            line = process.stdout.readline()
            assert line, f"`up` ended early:\n{printed}"
            printed += line
        self.link = re.search(r"Sign in: +(\S+)", printed)[1]
        self.url = self.link.partition("/sign-in")[0]
        self.token = (data / "admin.token").read_text().strip()
        self.admin = Api(self.url, self.token)

    def as_role(self, role):
        return Api(self.url, self.admin.new_token(role)["token"])

    def descendants(self):
        return psutil.Process(self.process.pid).children(recursive=True)

    def service(self, word):
        children = psutil.Process(self.process.pid).children()
        return next(child for child in children if word in " ".join(child.cmdline()))

    def setting(self, name):
        return self.service("kembench.api").environ()[f"KEMBENCH_{name}"]

    def harnesses(self):
        return [p for p in self.descendants() if not are_gone([p]) and p.name() == "harness"]


@contextmanager
def running_stack(data, *options, targets=("x86",), **settings):
    """No `targets` means all that work here. Each worker takes seconds to start."""
    options += tuple(f"--target={target}" for target in targets)
    with subprocess.Popen(
        [*COMMAND, "up", "--data", str(data), "--port", "0", *options],
        env=environment(**settings),
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    ) as process:
        try:
            stack = Stack(process, data)
            with stack.admin:
                yield stack
        finally:
            process.send_signal(signal.SIGTERM)
