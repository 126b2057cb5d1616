"""The emulator in a process of its own, for the sandbox. Requests and replies are JSON.

Running this module serves one image. `confined_emulator` is the other end."""

import json
import os
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter

from kembench_core.errors import HostFault, KembenchError
from kembench_m4.device import Derailed, Trace
from kembench_m4.emulator import TRACING_SLOWDOWN, emulate
from kembench_m4.following import Forced, Site
from kembench_m4.image import Image
from kembench_m4.tracer import CallTree, Mark, tracer_library
from kembench_worker.control import Control
from kembench_worker.harness.protocol import ChannelClosed
from kembench_worker.sandbox import MEMORY_BYTES, Sandbox, python_paths
from kembench_worker.sandbox.process import PipeChannel, converse
from kembench_worker.settings import RunnerSettings

_LENGTH_DIGITS = 8
_START_SECONDS = 60


class RemoteEmulator:
    """A `Device`, and its own `Trace` if it was started with one."""

    def __init__(self, channel: PipeChannel, patience: float) -> None:
        self._channel, self._patience = channel, patience
        self.tracer: Trace | None = self

    def write(self, address: int, data: bytes) -> None:
        self._ask("write", address, data.hex())

    def read(self, address: int, length: int) -> bytes:
        return bytes.fromhex(self._ask("read", address, length))

    def reset(self) -> None:
        self._ask("reset")

    def resume(self) -> None:
        if stop := self._ask("resume"):
            raise TypeAdapter(Derailed).validate_python(stop)

    def take_call(self) -> CallTree:
        return _TREE.validate_python(self._ask("take_call"))

    def mark(self, first: int, every: int) -> None:
        self._ask("mark", first, every)

    def marks(self) -> list[Mark]:
        return [(int(address), int(fingerprint)) for address, fingerprint in self._ask("marks")]

    def follow(
        self, secret: Sequence[tuple[int, int]], public: Sequence[bytes], forced: Forced
    ) -> None:
        self._ask("follow", secret, [value.hex() for value in public], forced)

    def sites(self) -> list[Site]:
        return _SITES.validate_python(self._ask("sites"))

    def _ask(self, *request: object) -> Any:
        deadline = time.monotonic() + self._patience
        try:
            self._channel.send(json.dumps(request).encode() + b"\n", deadline)
            length = int(self._channel.receive(_LENGTH_DIGITS, deadline))
            return json.loads(self._channel.receive(length, deadline))
        except TimeoutError:  # it ends a call that hangs by itself
            raise HostFault("The emulator in the sandbox did not answer.") from None
        except (ChannelClosed, ValueError) as error:
            raise KembenchError(f"The emulator in the sandbox failed: {error}") from None


_TREE, _SITES = TypeAdapter(CallTree), TypeAdapter(list[Site])


@contextmanager
def confined_emulator(
    image: Image, settings: RunnerSettings, control: Control, *, traced: bool = False
) -> Iterator[RemoteEmulator]:
    library = tracer_library(settings, control)
    sandbox = Sandbox(None, (*python_paths(), image.folder, library), 16, MEMORY_BYTES)
    env = {
        "PYTHONPATH": os.pathsep.join(filter(None, sys.path)),
        "KEMBENCH_CACHE_DIR": str(settings.cache_dir.resolve()),
        "KEMBENCH_CALL_TIMEOUT": str(settings.call_timeout),
        "OPENBLAS_NUM_THREADS": "1",
    }
    command = [sys.executable, "-P", "-m", __name__, *["--traced"] * traced]
    with converse(command, cwd=image.folder, control=control, sandbox=sandbox, env=env) as channel:
        yield RemoteEmulator(channel, TRACING_SLOWDOWN * settings.call_timeout + _START_SECONDS)


def _serve(traced: bool) -> None:
    with emulate(Image(Path.cwd()), RunnerSettings(), Control(), traced=traced) as emulator:

        def resume() -> object:
            try:
                emulator.resume()
            except Derailed as stop:
                return asdict(stop)
            return None

        answers: dict[str, Any] = {
            "write": lambda address, text: emulator.write(address, bytes.fromhex(text)),
            "read": lambda address, length: emulator.read(address, length).hex(),
            "resume": resume,
            "reset": emulator.reset,
        }
        if tracer := emulator.tracer:
            answers |= {"mark": tracer.mark, "marks": tracer.marks, "sites": tracer.sites}
            answers["follow"] = lambda secret, public, forced: tracer.follow(
                secret, list(map(bytes.fromhex, public)), forced
            )
            answers["take_call"] = lambda: asdict(tracer.take_call())
        for name, *arguments in map(json.loads, sys.stdin):
            reply = json.dumps(answers[name](*arguments))
            print(f"{len(reply):0{_LENGTH_DIGITS}}{reply}", end="", flush=True)


if __name__ == "__main__":
    _serve("--traced" in sys.argv)
