"""Cortex-M4 builds with the product's own pipeline, and their firmware on the emulator."""

import pytest

from kembench_core.schemes.sources import SourceTree
from kembench_core.vocabulary.toolchain import Toolchain
from kembench_m4.build import GCC, build_firmware
from kembench_m4.remote import start_emulator
from kembench_worker.build.spec import CORTEX_M4, BuildSpec
from kembench_worker.control import Control
from kembench_worker.sandbox.process import tool_version
from kembench_worker.settings import RunnerSettings


def needs(tool):
    if not tool_version(tool):
        pytest.skip(f"{tool} is not installed")


def cross_build(implementation, files, flags="-O3", kernels=False):
    needs(GCC)
    toolchain = Toolchain.model_construct(compiler="gcc", flags=flags)
    settings = RunnerSettings()
    sources = SourceTree(files)
    spec = BuildSpec(implementation, sources, toolchain, settings, Control(), kernels, CORTEX_M4)
    return build_firmware(spec)


def emulated(image, traced=False):
    return start_emulator(image, RunnerSettings(), Control(), traced=traced, confined=False)
