"""Which builds of our own code pass every check in CI. Any other build gets them when it is run."""

import re

from kembench_core.schemes.catalog import Implementation, known_catalog
from kembench_core.vocabulary.targets import can, target_named
from kembench_core.vocabulary.toolchain import Toolchain

_COMPILER_OF_CI = re.compile(r"\) 12\.2\.\d")
_SETS_ON_THE_M4 = ("ml-kem-768", "ctru-768")


def is_guarded(
    implementation: Implementation, target: str, toolchain: Toolchain, compiler: str | None = None
) -> bool:
    """`compiler` is the first line of its `--version`, if it may be another than CI's."""
    if not implementation.trusted or implementation.name not in known_catalog().implementations:
        return False
    if not can(target, "toolchain"):
        return True
    is_usual = toolchain == Toolchain() and (compiler is None or _COMPILER_OF_CI.search(compiler))
    return bool(is_usual) and (
        target_named(target).platform == "x86" or implementation.set_name in _SETS_ON_THE_M4
    )
