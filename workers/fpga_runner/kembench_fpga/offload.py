"""ML-KEM in C, built without its NTT, so that a design has to do all of that arithmetic."""

import ctypes
from collections.abc import Callable
from functools import cache
from pathlib import Path

import numpy as np

from kembench_core.bundled import bundled
from kembench_core.checking.calls import FUNCTIONS, INPUTS, OUTPUTS, Buffers, UniformKem
from kembench_core.checking.kem import KemFault, RandomBytes
from kembench_core.schemes.catalog import Catalog, checking_kem
from kembench_core.schemes.sources import SourceTree
from kembench_core.vocabulary.subjects import DESIGN_OPERATIONS
from kembench_core.vocabulary.toolchain import DEFAULT_COMPILER, DEFAULT_FLAGS
from kembench_fpga.flow import Flow
from kembench_fpga.model import N, Poly

_BACK_END = "ml-kem/ref/transform.c"
_Coefficients = ctypes.c_int16 * N
_Arithmetic = ctypes.CFUNCTYPE(None, ctypes.c_int, ctypes.c_void_p, ctypes.c_void_p)
_Random = ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_size_t)


@cache
def kem_sources() -> SourceTree:
    files = Catalog(bundled("impls"), {}).sources(checking_kem()).files
    kept = {name: content for name, content in files.items() if name != _BACK_END}
    return SourceTree(kept | {"offload.c": Path(__file__).with_name("offload.c").read_bytes()})


def build_library(flow: Flow) -> Path:
    kem, sources = checking_kem(), kem_sources()
    command = [
        *(DEFAULT_COMPILER, DEFAULT_FLAGS, "-shared", "-fPIC", "-Wl,-Bsymbolic", "-o", "kem.so"),
        *(f"-D{name}={value}" for name, value in kem.defines.items()),
        *(f"-I{folder}" for folder in kem.variant.include_dirs),
        *(name for name in sources.files if name.endswith(".c")),
    ]
    return flow.made(command, sources) / "kem.so"


class OffloadedKem(UniformKem):
    """A `Kem` that takes every NTT, inverse NTT and pairwise product from `compute`."""

    def __init__(self, library: Path, compute: Callable[[str, list[Poly]], Poly]) -> None:
        super().__init__(checking_kem().parameters.sizes)
        self._library, self._compute = ctypes.CDLL(str(library)), compute

    def _perform(self, operation: str, inputs: Buffers, random: RandomBytes | None) -> bytes:
        errors: list[BaseException] = []

        def arithmetic(code: int, a: int, b: int | None) -> None:
            views = [np.ctypeslib.as_array(_Coefficients.from_address(p)) for p in (a, b) if p]
            try:
                if not errors:
                    operands = [view.astype(np.int64) for view in views]
                    views[0][:] = self._compute(DESIGN_OPERATIONS[code], operands)
            except BaseException as error:  # it cannot pass through C, so it waits for the return
                errors.append(error)

        def draw(out: int, length: int) -> None:
            ctypes.memmove(out, (random or bytes)(length), length)

        callbacks = _Arithmetic(arithmetic), _Random(draw)
        self._library.offload_connect(*callbacks)
        outputs = [ctypes.create_string_buffer(self.lengths[name]) for name in OUTPUTS[operation]]
        code = self._library[FUNCTIONS[operation]](*outputs, *map(inputs.get, INPUTS[operation]))
        if errors:
            raise errors[0]
        if code:
            raise KemFault(f"{FUNCTIONS[operation]} returned {code}.")
        return b"".join(output.raw for output in outputs)
