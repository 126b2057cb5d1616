"""What `kembench build` writes, as a user's program sees it."""

import subprocess
from dataclasses import replace

import pytest

from kembench_core.schemes.sources import SourceTree
from kembench_m4.build import CPU_FLAGS, GCC
from kembench_worker.build.library import build_library
from kembench_worker.build.pipeline import build_object
from support.builds import KEMS
from support.firmware import needs
from support.own_code import spec_of
from support.stack import kembench
from support.wrapped import wrapped

TWO_KEMS = """
#include <string.h>
#include "a/api.h"
#include "b/api.h"

static uint8_t coins[4096];
static size_t drawn;

int randombytes(uint8_t *out, size_t length)
{
  memcpy(out, coins + drawn, length);
  drawn += length;
  return 0;
}

/* The coins give what the same bytes from randombytes() do, and there are just as many. */
#define CHECK(p, P) { \\
  static uint8_t pk[2][P##CRYPTO_PUBLICKEYBYTES], sk[2][P##CRYPTO_SECRETKEYBYTES]; \\
  static uint8_t ct[2][P##CRYPTO_CIPHERTEXTBYTES], ss[3][P##CRYPTO_BYTES]; \\
  drawn = 0; \\
  wrong |= p##crypto_kem_keypair(pk[0], sk[0]); \\
  wrong |= p##crypto_kem_keypair_derand(pk[1], sk[1], coins); \\
  wrong |= drawn != P##CRYPTO_KEYPAIRCOINBYTES || memcmp(sk[0], sk[1], sizeof sk[0]); \\
  drawn = 0; \\
  wrong |= p##crypto_kem_enc(ct[0], ss[0], pk[0]); \\
  wrong |= p##crypto_kem_enc_derand(ct[1], ss[1], pk[1], coins); \\
  wrong |= drawn != P##CRYPTO_ENCCOINBYTES || memcmp(ct[0], ct[1], sizeof ct[0]); \\
  wrong |= p##crypto_kem_dec(ss[2], ct[1], sk[1]) || memcmp(ss[0], ss[2], sizeof ss[0]); }

int main(void)
{
  int wrong = 0;
  for (size_t i = 0; i < sizeof coins; i++) coins[i] = (uint8_t)(i * i >> 3);
  CHECK(a_, A_)
  CHECK(b_, B_)
  return wrong != 0;
}
"""


# The secret key is in a register during the first call into the C library.
HOLDS_A_SECRET = """
  __asm__ volatile("movdqu (%0), %%xmm7" : : "r"(sk + 32) : "xmm7");
  extern int rand(void);
  rand();
  __asm__ volatile("pxor %%xmm7, %%xmm7" : : : "xmm7")
"""
FINDS_THE_SECRET = """
#define _GNU_SOURCE
#include <string.h>
#include <ucontext.h>
#include "api.h"

static uint8_t stack[1 << 16], pk[CRYPTO_PUBLICKEYBYTES], sk[CRYPTO_SECRETKEYBYTES];

int randombytes(uint8_t *out, size_t length)
{
  for (size_t i = 0; i < length; i++) out[i] = (uint8_t)(37 * i + 1);
  return 0;
}

static void call(void) { crypto_kem_keypair(pk, sk); }

int main(void)
{
  static ucontext_t own, other;
  getcontext(&other);
  other.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
  other.uc_link = &own;
  makecontext(&other, call, 0);
  swapcontext(&own, &other);
  return memmem(stack, sizeof stack, sk + 32, 16) != NULL;
}
"""


def link_two(folder, names, compiler, *options):
    for prefix, name in zip("ab", names, strict=True):
        built = kembench("build", name, "-o", folder / prefix, "--prefix", f"{prefix}_", *options)
        assert built.returncode == 0, built.stderr
    (folder / "main.c").write_text(TWO_KEMS)
    command = [*compiler, "-Wall", "-Werror", "main.c", "a/libkem.a", "b/libkem.a", "-o", "program"]
    subprocess.run(command, cwd=folder, check=True)
    return folder / "program"


@pytest.mark.parametrize(
    "names",
    [
        ("ml-kem-512/ref", "ctru-768/ref"),
        *(
            pytest.param(names, marks=pytest.mark.slow)
            for names in (
                ("ml-kem-768/avx2", "akcn-mlwe-768/avx2"),
                ("saber/ref", "ntruhrss701/ref"),
                ("nfllwe-256/ref", "kyber768/ref"),
            )
        ),
    ],
)
def test_two_libraries_link_together_and_take_coins(names, tmp_path):
    assert subprocess.run([link_two(tmp_path, names, ["gcc"])]).returncode == 0
    assert "For tests only" in (tmp_path / "a/api.h").read_text()


def test_lazy_binding_leaves_no_secret_on_the_stack(tmp_path):
    def leaves_it(code):
        command = ["gcc", "-Wl,-z,lazy", "main.c", code, "-o", "program"]
        subprocess.run(command, cwd=tmp_path, check=True)
        return subprocess.run([tmp_path / "program"], env={}).returncode

    spec = spec_of(wrapped(keypair=HOLDS_A_SECRET))
    SourceTree(build_library(spec)).write(tmp_path)
    (tmp_path / "main.c").write_text(FINDS_THE_SECRET)
    assert leaves_it("libkem.a") == 0
    assert leaves_it(build_object(replace(spec, library=True))) == 1


def test_two_arm_libraries_link_into_firmware(tmp_path):
    needs(GCC)
    compiler = [GCC, *CPU_FLAGS, "--specs=nosys.specs"]
    link_two(tmp_path, ("ml-kem-768/m4", "ctru-768/m4-stack"), compiler, "--target", "m4-emu")
    listing = subprocess.check_output(["arm-none-eabi-nm", "-uj", tmp_path / "a/libkem.a"])
    assert set(listing.decode().split()) <= {"kem.o:", "memcpy", "memset", "randombytes"}


def test_code_with_no_derandomised_calls_gets_none(toy_root, tmp_path):
    assert kembench("build", "toy/ok", "-o", tmp_path, impls=toy_root).returncode == 0
    listing = subprocess.check_output(["nm", tmp_path / "libkem.a"], text=True)
    assert "derand" not in listing + (tmp_path / "api.h").read_text()


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (["--prefix", "my-kem"], "no prefix for C names"),
        (["--target", "fpga-sim"], "x86 or the Cortex-M4"),
        (["--target", "m4-emu"], "m4-emu"),
    ],
)
def test_what_cannot_be_built_is_refused(options, words, tmp_path):
    assert "m4-emu" not in KEMS["ml-kem-768/avx2"].variant.targets
    result = kembench("build", "ml-kem-768/avx2", "-o", tmp_path / "out", *options)
    assert (result.returncode, words in result.stderr) == (2, True), result.stderr
    assert not (tmp_path / "out").exists()
