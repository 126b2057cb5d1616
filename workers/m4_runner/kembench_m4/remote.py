"""Starts a firmware in an emulator, here or in the sandbox."""

import os
import pickle
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache, partial
from pathlib import Path
from types import GenericAlias
from typing import Any, get_type_hints

import unicorn
from pydantic import ConfigDict, TypeAdapter

from kembench_core.errors import HostFault, KembenchError
from kembench_m4.emulator import LENGTH_DIGITS, TRACING_SLOWDOWN, Emulator
from kembench_m4.image import Image
from kembench_m4.mailbox import Mailbox
from kembench_m4.tracer import SOURCE, UNICORN, Tracer
from kembench_worker.control import Control
from kembench_worker.harness.protocol import ChannelClosed
from kembench_worker.host.cache import cache_key, cached_folder
from kembench_worker.sandbox import MEMORY_BYTES, Sandbox, python_paths
from kembench_worker.sandbox.process import PipeChannel, converse, run_command
from kembench_worker.settings import RunnerSettings

HOST_COMPILER = "gcc"
_START_SECONDS = 60


class _Remote:
    """Stands for an `Emulator` in the sandbox and for its `Tracer`, and checks each answer."""

    def __init__(self, channel: PipeChannel, patience: float) -> None:
        self._channel, self._patience = channel, patience

    def __getattr__(self, method: str) -> Callable[..., object]:
        return partial(self._ask, method)

    def _ask(self, method: str, *arguments: object) -> object:
        deadline = time.monotonic() + self._patience
        try:
            self._channel.send(pickle.dumps((method, *arguments)), deadline)
            length = int(self._channel.receive(LENGTH_DIGITS, deadline))
            return _answer_of(method).validate_json(self._channel.receive(length, deadline))[0]
        except TimeoutError:  # it ends a call that hangs by itself
            raise HostFault("The emulator in the sandbox did not answer.") from None
        except (ChannelClosed, ValueError) as error:
            raise KembenchError(f"The emulator in the sandbox failed: {error}") from None


@cache
def _answer_of(method: str) -> TypeAdapter[Any]:
    hints = get_type_hints(getattr(Emulator if hasattr(Emulator, method) else Tracer, method))
    answer: Any = GenericAlias(list, hints["return"])
    return TypeAdapter(answer, config=ConfigDict(val_json_bytes="hex"))


def tracer_library(settings: RunnerSettings, control: Control) -> Path:
    def compile_into(folder: Path) -> None:
        command = [HOST_COMPILER, "-O2", "-shared", "-fPIC", f"-I{UNICORN / 'include'}"]
        command += [str(SOURCE), str(UNICORN / "lib/libunicorn.so.2"), "-o", "tracer.so"]
        run_command(command, cwd=folder, control=control, timeout=settings.build_timeout)

    key = cache_key(*map(Path.read_text, sorted(SOURCE.parent.glob("*.[ch]"))), unicorn.__version__)
    return cached_folder(settings.cache_dir / "builds", key, compile_into) / "tracer.so"


@contextmanager
def start_emulator(
    image: Image, settings: RunnerSettings, control: Control, *, traced: bool, confined: bool
) -> Iterator[Mailbox]:
    hook = str(tracer_library(settings, control).resolve()) if traced else ""
    if not confined:
        with Emulator(image, settings.call_timeout, control, hook) as emulator:
            yield Mailbox(emulator, image, emulator.tracer)
        return
    folders = (*python_paths(), image.folder, *([Path(hook).parent] if traced else []))
    sandbox = Sandbox(None, folders, 16, MEMORY_BYTES)
    env = {"PYTHONPATH": os.pathsep.join(filter(None, sys.path))}
    command = [sys.executable, "-P", "-m", Emulator.__module__, str(settings.call_timeout), hook]
    with converse(command, cwd=image.folder, control=control, sandbox=sandbox, env=env) as channel:
        remote: Any = _Remote(channel, TRACING_SLOWDOWN * settings.call_timeout + _START_SECONDS)
        yield Mailbox(remote, image, remote if traced else None)
