"""Packages a build as api.h and libkem.a, for use in other programs."""

import re
import shutil
import struct
from dataclasses import replace
from pathlib import Path

from kembench_core.errors import InputError
from kembench_core.schemes.catalog import Implementation
from kembench_worker.build import elf
from kembench_worker.build.linking import DERANDOMISED, NEEDS, system_libraries
from kembench_worker.build.pipeline import build_object
from kembench_worker.build.resolving import resolve
from kembench_worker.build.spec import X86, BuildSpec
from kembench_worker.host.scratch import scratch_folder

_API_HEADER = """\
#ifndef KEMBENCH_API_H
#define KEMBENCH_API_H

#include <stddef.h>
#include <stdint.h>

#define CRYPTO_ALGNAME "{set_name}"
#define CRYPTO_PUBLICKEYBYTES {public_key}
#define CRYPTO_SECRETKEYBYTES {secret_key}
#define CRYPTO_CIPHERTEXTBYTES {ciphertext}
#define CRYPTO_BYTES {shared_secret}

#ifdef __cplusplus
extern "C" {{
#endif

/* Each returns 0 on success. */
int crypto_kem_keypair(uint8_t *pk, uint8_t *sk);
int crypto_kem_enc(uint8_t *ct, uint8_t *ss, const uint8_t *pk);
int crypto_kem_dec(uint8_t *ss, const uint8_t *ct, const uint8_t *sk);

/* For tests only: FIPS 203 forbids offering these to applications. They are the same calls, with
 * the random bytes given as coins. */
#define CRYPTO_KEYPAIRCOINBYTES {0}
#define CRYPTO_ENCCOINBYTES {1}
int crypto_kem_keypair_derand(uint8_t *pk, uint8_t *sk, const uint8_t *coins);
int crypto_kem_enc_derand(uint8_t *ct, uint8_t *ss, const uint8_t *pk, const uint8_t *coins);

/* `count` operations on contiguous arrays, each with its own key, and with the bytes of as many
 * single calls. They return how many failed. A failed operation's shared secret is all zeros. */
int crypto_kem_keypair_batch(uint8_t *pk, uint8_t *sk, size_t count);
int crypto_kem_enc_batch(uint8_t *ct, uint8_t *ss, const uint8_t *pk, size_t count);
int crypto_kem_dec_batch(uint8_t *ss, const uint8_t *ct, const uint8_t *sk, size_t count);

/* For a key that is used many times. Preparing makes the key's checks, and returns 0 if it is
 * good. A prepared key needs no alignment, and a prepared secret key is a secret. */
size_t crypto_kem_prepared_pk_bytes(void);
int crypto_kem_prepare_pk(void *prepared, const uint8_t *pk);
int crypto_kem_enc_prepared(uint8_t *ct, uint8_t *ss, const void *prepared);
size_t crypto_kem_prepared_sk_bytes(void);
int crypto_kem_prepare_sk(void *prepared, const uint8_t *sk);
int crypto_kem_dec_prepared(uint8_t *ss, const uint8_t *ct, const void *prepared);

/* You supply this. It fills the buffer with random bytes and returns 0. */
int randombytes(uint8_t *out, size_t length);

#ifdef __cplusplus
}}
#endif

#endif
"""
"""Of its calls, a library's own header has those that the code defines."""
_DECLARATION = re.compile(r"\w+ (crypto_kem_\w+).*\n")
_JUMP = (
    '__asm__(".text; .globl __wrap_{0}; .hidden __wrap_{0}\\n"\n'
    '        "__wrap_{0}: jmp *__real_{0}@GOTPCREL(%rip)");\n'
)


def check_prefix(prefix: str) -> None:
    if not re.fullmatch(r"(?:[A-Za-z]\w{0,63})?", prefix, re.ASCII):
        raise InputError(
            f"{prefix!r} is no prefix for C names. Give a letter, and then up to 63 letters, "
            "digits or underscores."
        )


def build_library(spec: BuildSpec, prefix: str = "") -> dict[str, bytes]:
    """Give api.h and libkem.a. The archive holds the very code that runs check and time.

    A firmware brings its own C library, so none is linked.
    """
    spec = resolve(replace(spec, library=True))
    if spec.linkage.files:
        raise InputError("This code needs an installed or shared library, so link with that.")
    with scratch_folder(spec.settings.cache_dir / "work") as scratch:
        (folder := scratch / "library").mkdir()
        code = Path(shutil.copy(build_object(spec), folder))
        libraries = system_libraries(spec, code)
        header = _header(spec.implementation, code, libraries, prefix)
        calls = _DECLARATION.findall(_API_HEADER) if prefix else []
        renaming = [f"--redefine-sym={name}={prefix}{name}" for name in calls]
        steps = _binding_eagerly(spec, code) if spec.platform is X86 else []
        steps.append([spec.tool("ar"), "rcsD", "libkem.a", code.name])
        steps.append([spec.tool("objcopy"), "-D", *renaming, "libkem.a"])
        for command in steps:
            spec.run_step(command, folder)
        return {"api.h": header.encode(), "libkem.a": (folder / "libkem.a").read_bytes()}


def _header(about: Implementation, code: Path, libraries: list[str], prefix: str) -> str:
    calls, coins = elf.exported_symbols(code) - {*DERANDOMISED}, (0, 0)
    if {NEEDS, *DERANDOMISED} <= elf.symbol_sizes(code).keys():
        calls, coins = {*calls, *DERANDOMISED}, struct.unpack_from("<2I", elf.value_of(code, NEEDS))
    warning = about.parameters.warning and f"\n * Warning: {about.parameters.warning}."
    link = " -l".join(["libkem.a", *libraries])
    paragraphs = []
    sizes = about.parameters.sizes.model_dump()
    whole = _API_HEADER.format(*coins, set_name=about.set_name, **sizes)
    for text in re.split("(?<=\n\n)", whole):
        if not _DECLARATION.search(text) or calls.intersection(_DECLARATION.findall(text)):
            paragraphs.append(_DECLARATION.sub(lambda line: line[0] * (line[1] in calls), text))
    text = re.sub("(?<= )(?=CRYPTO_|KEMBENCH_)", prefix.upper(), "".join(paragraphs))
    title = f"/* Generated by `kembench build` for {about.name}. Link with {link}.{warning} */\n"
    return title + text.replace(" crypto_kem_", f" {prefix}crypto_kem_")


def _binding_eagerly(spec: BuildSpec, code: Path) -> list[list[str]]:
    """Give the steps that send calls of other code through the GOT, which is filled at loading.

    On the first call through a PLT, the dynamic linker saves all vector registers far down the
    stack, where no wipe reaches.
    """
    names = sorted(elf.called_outside(code) - {"__tls_get_addr"})  # the linker rewrites that call
    code.with_name("jumps.c").write_text("".join(map(_JUMP.format, names)))
    return [
        [spec.toolchain.compiler, "-c", "jumps.c"],
        ["ld", "-r", *(f"--wrap={name}" for name in names), code.name, "jumps.o", "-o", "eager.o"],
        ["objcopy", "--wildcard", "--localize-symbol=__wrap_*", "eager.o", code.name],
    ]
