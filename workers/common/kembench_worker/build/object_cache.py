"""Keeps each compiled file, so that after an edit only the files that it reaches are compiled."""

import hashlib
import json
import os
import re
import shlex
import shutil
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from kembench_worker.host.cache import cache_key, cached_folder

_READ_BY_THE_ASSEMBLER = re.compile(rb"\.include\b|\.incbin\b")  # no compiler lists these
_INPUTS = "inputs.json"


@dataclass(frozen=True)
class ObjectCache:
    shelf: Path
    tree: Path
    files: Mapping[str, bytes]
    """All the user's. A new one could hide a header, so their names are part of the key."""
    host: object

    def _digest(self, name: str) -> str | None:
        """Leave the user's files unopened, or they would count as read by this build."""
        path = self.tree / name
        if (content := self.files.get(os.path.normpath(name))) is None and path.is_file():
            content = path.read_bytes()
        return None if content is None else hashlib.sha256(content).hexdigest()

    def compile(
        self, command: list[str], file: str, output: str, run: Callable[[list[str]], None]
    ) -> None:
        """Put the file's object into the tree. `run` calls the compiler with further options."""
        key = cache_key(command, file, self._digest(file), sorted(self.files), self.host)
        versions = self.shelf / key
        for listing in versions.glob(f"*/{_INPUTS}"):
            inputs = json.loads(listing.read_text())
            if all(self._digest(name) == digest for name, digest in inputs.items()):
                shutil.copyfile(listing.with_name("object.o"), self.tree / output)
                for name in inputs:  # as the compiler would
                    (self.tree / name).open().close()
                with suppress(OSError):
                    os.utime(versions)
                return

        run(["-MMD", "-MF", f"{output}.d", "-MT", "object"])
        inputs = {name: self._digest(name) for name in self._inputs(file, f"{output}.d")}

        def fill(entry: Path) -> None:
            shutil.copyfile(self.tree / output, entry / "object.o")
            (entry / _INPUTS).write_text(json.dumps(inputs))

        if inputs and all(inputs.values()):  # or a path of the compiler's cannot be read back
            cached_folder(versions, cache_key(inputs), fill)

    def _inputs(self, file: str, rule: str) -> list[str]:
        """List what the compiler has read, or nothing if that is not known."""
        text = path.read_text(errors="replace") if (path := self.tree / rule).is_file() else ""
        try:
            names = [file, *shlex.split(text.replace("\\\n", " "))[1:]]
        except ValueError:
            return []
        texts = ((self.tree / name).read_bytes() for name in names if (self.tree / name).is_file())
        return [] if any(map(_READ_BY_THE_ASSEMBLER.search, texts)) else names
