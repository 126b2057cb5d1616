"""Registers the Cortex-M4 targets."""

from functools import partial

from kembench_core.vocabulary.targets import Target

_target = partial(Target, platform="m4", subjects=("kem", "function"), usual_compilers=("gcc",))

TARGETS = (
    _target(
        name="m4-emu",
        description="An emulated Cortex-M4, with a timing model",
        method="The firmware ran in an emulator, and its cycles come from a model of the core's "
        "timing, not from a board.",
    ),
    _target(
        name="m4-board",
        description="A Cortex-M4 board, through OpenOCD",
        method="The firmware ran on a board with no flash wait states, and read the core's cycle "
        "counter.",
    ),
)
