"""The products and the packing that several schemes share, called directly."""

import ctypes
import subprocess

import numpy as np
import pytest

from kembench_x86 import host
from support.ctru_model import pack
from support.vectors import REPO

IMPLS = REPO / "impls"
PACKING = """
#include "bits.h"
#define WIDTH(d) \\
  void pack##d(uint8_t *out, const int16_t *in) { pack_bits(out, in, 64, d); } \\
  void unpack##d(int16_t *out, const uint8_t *in) { unpack_bits(out, in, 64, d); }
"""
VECTOR_PACKING = """
#include "vector_bytes.h"
#define WIDTH(d) \\
  void pack##d(uint8_t *out, const __m512i_u *in) { \\
    vec_pack(out, in[0], d, 0); vec_pack(out + 4 * d, in[1], d, 1); } \\
  void unpack##d(__m512i_u *out, const uint8_t *in) { \\
    out[0] = vec_unpack(in, d); out[1] = vec_unpack(in + 4 * d, d); }
"""
AVX512 = ["avx512f", "avx512bw", "avx512vl", "popcnt"]


def library(folder, *arguments):
    command = ["gcc", "-O1", "-shared", "-fPIC", f"-I{IMPLS}/common", *arguments]
    subprocess.run([*command, "-o", folder / "lib.so"], check=True)
    return ctypes.CDLL(folder / "lib.so")


@pytest.mark.parametrize(("family", "length"), [("saber", 256), ("ntru", 704)])
def test_toom_cook_gives_the_low_13_bits_of_any_product(family, length, tmp_path):
    source = IMPLS / "common/portable/toom.c"
    multiply = library(tmp_path, source, f"-I{IMPLS / family}", "-DSABER_L=3").toom_multiply
    random = np.random.default_rng(length)
    cases = [np.full((2, length), 65535), *random.integers(0, 65536, (20, 2, length))]
    for a, b in cases:
        product = np.zeros(2 * length, np.uint16)
        multiply(product.ctypes, a.astype(np.uint16).tobytes(), b.astype(np.uint16).tobytes())
        assert list(product % 8192) == [*np.convolve(a, b) % 8192, 0]


@pytest.mark.parametrize(
    ("folder", "features", "code", "most_bits"),
    [
        ("portable", [], PACKING, 14),
        ("avx2", ["avx2"], PACKING, 14),
        ("avx512", AVX512, VECTOR_PACKING, 13),
        ("avx512", AVX512, f"#define __builtin_cpu_supports(name) 0{VECTOR_PACKING}", 13),
    ],
    ids=["portable", "avx2", "avx512", "avx512 without VBMI"],
)
def test_packing_at_every_width(folder, features, code, most_bits, tmp_path):
    if missing := host.this_cpu().lacks(features):
        pytest.skip(f"this CPU lacks {', '.join(missing)}")
    widths = range(1, most_bits + 1)
    (tmp_path / "bits.c").write_text(code + " ".join(f"WIDTH({d})" for d in widths))
    flags = (f"-m{feature}" for feature in features)
    functions = library(tmp_path, tmp_path / "bits.c", f"-I{IMPLS}/common/{folder}", *flags)
    for bits in widths:
        values = np.random.default_rng(bits).integers(-32768, 32768, 64)
        packed, unpacked = np.zeros(8 * bits + 32, np.uint8), np.zeros(64, np.int16)
        functions[f"pack{bits}"](packed.ctypes, values.astype(np.int16).tobytes())
        functions[f"unpack{bits}"](unpacked.ctypes, packed.ctypes)
        assert packed.tobytes() == pack(values, bits) + bytes(32)
        assert list(unpacked) == list(values % (1 << bits))
