"""Folders with no api.h, or with other surprises, are found and built as they are."""

import tomllib

import pytest

from kembench_core.custom.surroundings import read_code
from kembench_core.custom.template import draft
from kembench_core.custom.uploads import find_uploads
from kembench_core.errors import InputError
from support.own_code import API, KEM, check, plain, run_own, toy_answers, tree_of

SIZES = """#define TOY_PKE_SECRETKEYBYTES 7
#define TOY_KEM_PUBLICKEYBYTES 32
#define TOY_KEM_SECRETKEYBYTES 64
#define TOY_KEM_CIPHERTEXTBYTES 64
#define TOY_SHAREDKEYBYTES 32
"""
DECLARATIONS = """#include <stdint.h>
int toy_kem_keygen(uint8_t *pk, uint8_t *sk);
int toy_kem_encaps(uint8_t *ct, uint8_t *ss, const uint8_t *pk);
int toy_kem_decaps(uint8_t *ss, const uint8_t *ct, const uint8_t *sk);
"""
RENAMED = KEM.replace("api.h", "kem.h").replace("crypto_kem_keypair", "toy_kem_keygen")
RENAMED = RENAMED.replace("crypto_kem_enc", "toy_kem_encaps")
RENAMED = RENAMED.replace("crypto_kem_dec", "toy_kem_decaps")
NO_API = {"params.h": SIZES, "kem.h": '#include "params.h"\n' + DECLARATIONS, "kem.c": RENAMED}
VOID = KEM.replace("int crypto_kem_keypair", "void crypto_kem_keypair").replace(
    "#endif\n  return 0;\n}\n\nint crypto_kem_enc",
    "#endif\n  sink = 1088;\n}\n\nint crypto_kem_enc",
)
VECTORS = """#include <emmintrin.h>
void mix(void *p) { _mm_storeu_si128(p, _mm_shufflelo_epi16(_mm_loadu_si128(p), 27)); }
"""
CALLING = KEM.replace("  planted(sk, ct, difference);", "  extern void mix(void *);\n  mix(m);")
ASSEMBLY = '.globl mix\nmix: ret\n.section .note.GNU-stack,""\n'

FOLDERS = {
    "no api.h": NO_API,
    "void": {"api.h": API, "kem.c": VOID},
    "guarded main": {
        "api.h": API,
        "kem.c": CALLING,
        "mix.c": "void mix(void *p) {}\n#ifdef SELF_TEST\nint main(void) { return 0; }\n#endif\n",
    },
    "own name": plain() | {"x.c": "int shake256(void) { return 1; }"},
    "own generator": {
        "api.h": API,
        "kem.c": CALLING,
        "util.c": "void mix(void *p) {}\nint randombytes(void *p, unsigned long n) { return 0; }",
    },
    "libcrypto": {
        "api.h": API,
        "kem.c": KEM.replace('"fips202.h"', "<openssl/evp.h>\n#include <openssl/rand.h>")
        .replace("sha3_256(out, joined, 32 + b_length)", "DIGEST")
        .replace("DIGEST", "EVP_Digest(joined, 32 + b_length, out, NULL, EVP_sha3_256(), NULL)")
        .replace("randombytes(m, sizeof m)", "RAND_bytes(m, sizeof m)"),
    },
    "common": {
        "schemes/toy/api.h": API,
        "schemes/toy/kem.c": '#include "mixing.h"\n' + CALLING,
        "common/mixing.h": "",
        "common/mixing.c": "void mix(void *p) {}",
        "common/windows.c": "#include <windows.h>",
    },
    "unused vectors": plain() | {"x.c": VECTORS.replace("emm", "imm")},
    "vectors": {"api.h": API, "kem.c": CALLING, "x.c": VECTORS},
    "assembly": {"api.h": API, "kem.c": CALLING, "x.S": ASSEMBLY},
}


@pytest.fixture(scope="module")
def results():
    answered = (files | {"KAT/toy.rsp": toy_answers()} for files in FOLDERS.values())
    return dict(zip(FOLDERS, run_own(*answered, quick=True), strict=True))


@pytest.mark.parametrize("folder", FOLDERS)
def test_it_gives_the_toys_answers(results, folder):
    result = results[folder]
    assert result.status == "passed", result.error
    assert "counts of KAT/toy.rsp match" in check(result, "kat").detail


def test_tuning_is_that_of_the_code_that_is_linked(results):
    tuned = {name for name, result in results.items() if result.facts.tuning == "tuned"}
    assert tuned == {"vectors", "assembly"}


def test_the_setup_names_libcrypto_only_where_it_is_used(results):
    assert [name for name, one in results.items() if "libraries" in one.setup] == ["libcrypto"]
    assert results["libcrypto"].setup["libraries"].startswith("libcrypto.so")


def test_code_with_a_generator_of_its_own_is_offered_no_answers():
    own = "#include <stdlib.h>\n#define DRAW(p, n) for (int i = 0; i < n; i++) p[i] = rand()\n"
    (result,) = run_own({"api.h": own + API, "kem.c": KEM.replace("  randombytes(", "  DRAW(")})
    assert (result.status, check(result, "kat").status) == ("passed", "skipped")
    assert [artifact.name for artifact in result.artifacts] == ["files-read.txt"]
    assert "elsewhere than from randombytes" in check(result, "kat").detail


def test_the_m4_has_pqm4s_macro_and_takes_a_void_call():
    files = {"api.h": "#ifndef PQM4\n#error\n#endif\n" + API, "kem.c": VOID}
    (result,) = run_own(files, targets=["m4-emu"], quick=True)
    assert result.status == "passed", result.error


def test_a_macro_of_the_makefile_chooses_among_sets_and_a_stale_api_h_is_passed_over():
    sizes = "#if MODE == 1 || MODE == 3\n" + SIZES + "#endif\n"
    files = {
        "include/api.h": DECLARATIONS.replace("toy_", "old_") + SIZES.replace("64", "99"),
        "include/kem.h": sizes + DECLARATIONS,
        "src/kem.c": RENAMED,
        "Makefile": "a:\n\tcc -DMODE=1 -DUNUSED=1\nb:\n\tcc -DMODE=3 -DUNUSED=2\n",
    }
    found = {one.choice: one.implementation.variant for one in find_uploads(tree_of(files), "x")}
    assert {choice: variant.defines for choice, variant in found.items()} == {
        "MODE=1": {"MODE": 1},
        "MODE=3": {"MODE": 3},
    }
    assert found["MODE=1"].calls[0] == "toy_kem_keygen"


def test_every_folder_that_is_left_out_is_named_with_its_reason():
    files = {f"rival/{name}": text for name, text in plain().items()}
    files |= {f"ours/{name}": text for name, text in NO_API.items()}
    files |= {"sizeless/kem.h": DECLARATIONS, "sizeless/kem.c": "", "tools/x.c": ""}
    files |= {"sign/api.h": "crypto_sign", "sign/x.c": "", "tests/x.c": DECLARATIONS}
    files |= {"crate/Cargo.toml": "[package]", "crate/src/lib.rs": ""}
    ours, rival = find_uploads(tree_of(files), "x")
    assert (ours.choice, rival.choice) == ("ours", "rival")
    reasons = dict(line.split(": ", 1) for line in ours.skipped)
    expected = {
        "crate": "exports no three C functions",
        "sign": "signature",
        "sizeless": "declares toy_kem_keygen, toy_kem_encaps, toy_kem_decaps, but no header",
        "tests": "tests",
        "tools": "nothing in it declares",
    }
    assert reasons.keys() == expected.keys()
    assert all(words in reasons[folder] for folder, words in expected.items())


def test_a_failed_guess_says_what_it_found_and_a_draft_outside_completes_it(tmp_path):
    checkout, outside = tmp_path / "their code", tmp_path / "mine"
    tree_of({"kem.h": DECLARATIONS, "kem.c": RENAMED}).write(checkout)
    with pytest.raises(InputError, match=r"(?s)declares toy_kem_keygen.*kembench init"):
        find_uploads(read_code(checkout), "x")
    text = draft(checkout, None, outside).files["impl.toml"].decode()
    assert "The sizes were NOT found" in text
    assert tomllib.loads(text)["checkout"] == "../their code"
    for macro, size in (("PUBLICKEY", 32), ("SECRETKEY", 64), ("CIPHERTEXT", 64), ("", 32)):
        text = text.replace(f"CRYPTO_{macro}BYTES", str(size))
    tree_of({"impl.toml": text}).write(outside)
    assert read_code(outside / "impl.toml") == read_code(outside)
    (result,) = run_own(read_code(outside).files, quick=True)
    assert (result.status, result.facts.sizes.ciphertext) == ("passed", 64), result.error
    assert sorted(path.name for path in checkout.iterdir()) == ["kem.c", "kem.h"]


def test_a_folder_gets_the_common_code_and_the_answers_above_it_and_nothing_else(tmp_path):
    files = FOLDERS["common"] | {"KAT/toy/a.rsp": "", "KAT/other/b.rsp": "", "secret.txt": ""}
    tree_of(files | {"schemes/rival/api.h": API, ".git/HEAD": ""}).write(tmp_path)
    tree = read_code(tmp_path / "schemes/toy")
    assert tree.files.keys() == {*FOLDERS["common"], "KAT/toy/a.rsp", "kembench-given"}
    (upload,) = find_uploads(tree, "toy")
    assert (upload.choice, upload.implementation.name, upload.skipped) == (".", "custom/toy", ())
