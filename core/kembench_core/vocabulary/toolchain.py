"""A compiler with its flags. Both reach a worker's command line, so both are restricted."""

import re
from typing import Annotated

from pydantic import AfterValidator, Field

from kembench_core.vocabulary.manifest import Strict

DEFAULT_COMPILER = "gcc"
DEFAULT_FLAGS = "-O3"
COMPILER_NAME = re.compile(r"(gcc|clang)(-\d{1,2})?", re.ASCII)

# Options that shape the generated code. None can hold a path.
_ALLOWED_FLAG = re.compile(
    r"""-O([0-3sgz]|fast)? | -g[0-3]? | -std=[\w+]+ | -W[a-z][a-z0-9-]+(=[a-z0-9-]+)?
      | -[DU][A-Za-z_]\w*(=\w+)? | -[mf][a-z][a-z0-9-]*(\.\d)?(=[a-z0-9][a-z0-9:+_-]*)?""",
    re.ASCII | re.VERBOSE,
)
# Among those, the ones that load other code or files, or that pass options to another program.
_REFUSED_FLAG = re.compile(
    r"-mllvm|-f.*(plugin|profile|module|dump|sanitize|use-ld|file|path|dir|list|record|coverage)"
)


def _check_compiler(name: str) -> str:
    if not COMPILER_NAME.fullmatch(name):
        raise ValueError(f"Unknown compiler {name!r}. Use gcc, clang or a version such as gcc-13.")
    return name


def _check_flags(flags: str) -> str:
    words = flags.split()
    for word in words:
        if not _ALLOWED_FLAG.fullmatch(word) or _REFUSED_FLAG.match(word):
            raise ValueError(
                f"The flag {word!r} is not allowed. Flags may only shape the generated code: "
                "-O, -m, -f, -g, -W, -D, -U and -std=, with no path."
            )
    # The compilers' own default is -O0, which nobody means by "-march=native".
    if not any(word.startswith("-O") for word in words):
        words.insert(0, DEFAULT_FLAGS)
    return " ".join(words)


Compiler = Annotated[str, AfterValidator(_check_compiler)]
Flags = Annotated[str, Field(max_length=500), AfterValidator(_check_flags)]


class Toolchain(Strict):
    compiler: Compiler = DEFAULT_COMPILER
    flags: Flags = DEFAULT_FLAGS

    def __str__(self) -> str:
        return f"{self.compiler} {self.flags}"
