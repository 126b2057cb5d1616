"""ML-KEM in C, built without its NTT, so that a design has to do all of that arithmetic."""

import ctypes
from collections.abc import Callable
from functools import cache
from pathlib import Path

import numpy as np

from kembench_core.bundled import bundled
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
        *sorted(name for name in sources.files if name.endswith(".c")),
    ]
    return flow.made(command, sources) / "kem.so"


class OffloadedKem:
    """A `Kem` that takes every NTT, inverse NTT and pairwise product from `compute`."""

    def __init__(self, library: Path, compute: Callable[[str, list[Poly]], Poly]) -> None:
        self._library = ctypes.CDLL(str(library))
        self._compute = compute
        self._sizes = checking_kem().parameters.sizes

    def keygen(self, random: RandomBytes) -> tuple[bytes, bytes]:
        pk, sk = self._call("keypair", random, (self._sizes.public_key, self._sizes.secret_key))
        return pk, sk

    def encaps(self, pk: bytes, random: RandomBytes) -> tuple[bytes, bytes]:
        ct, ss = self._call("enc", random, (self._sizes.ciphertext, self._sizes.shared_secret), pk)
        return ct, ss

    def decaps(self, sk: bytes, ct: bytes) -> bytes:
        return self._call("dec", bytes, (self._sizes.shared_secret,), ct, sk)[0]

    def _call(
        self, name: str, random: RandomBytes, sizes: tuple[int, ...], *inputs: bytes
    ) -> list[bytes]:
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
            ctypes.memmove(out, random(length), length)

        callbacks = _Arithmetic(arithmetic), _Random(draw)
        self._library.offload_connect(*callbacks)
        outputs = list(map(ctypes.create_string_buffer, sizes))
        code = self._library[f"crypto_kem_{name}"](*outputs, *inputs)
        if errors:
            raise errors[0]
        if code:
            raise KemFault(f"crypto_kem_{name} returned {code}.")
        return [output.raw for output in outputs]
