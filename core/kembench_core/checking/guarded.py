"""Which builds of our own code pass every check in CI. Any other build gets them when it is run."""

import hashlib
import re

from kembench_core.bundled import bundled
from kembench_core.jobs.plan import RunRequest
from kembench_core.vocabulary.targets import target_named
from kembench_core.vocabulary.toolchain import Toolchain

GUARDED = bundled("impls") / "guarded.txt"
_COMPILER_OF_CI = re.compile(r"\) 12\.2\.\d")


def entry_of(run: RunRequest) -> str:
    """Give a run's line of that file. It changes with any edit of the sources or their options."""
    code = run.implementation
    built = (run.source_digest, code.variant.flags, code.defines, code.design and dict(code.design))
    digest = hashlib.sha256(repr(built).encode()).hexdigest()[:16]
    return f"{target_named(run.target).platform} {code.name} {digest}"


def is_guarded(run: RunRequest, compiler: str) -> bool:
    """`compiler` is the first line of its `--version`."""
    is_usual = run.toolchain == Toolchain() and _COMPILER_OF_CI.search(compiler)
    is_listed = run.implementation.trusted and entry_of(run) in GUARDED.read_text().splitlines()
    return bool(is_listed and (is_usual or run.implementation.design))
