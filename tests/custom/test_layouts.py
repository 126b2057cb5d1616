"""Folders in each framework's layout build unmodified, and are recognised by their answers."""

import hashlib
import re

import pytest

from kembench_core.custom.template import template
from kembench_core.custom.uploads import find_uploads
from kembench_core.errors import InputError
from kembench_core.schemes.catalog import ENTRY_POINTS
from kembench_m4.build import GCC
from support.builds import CATALOG
from support.firmware import needs
from support.own_code import API, KEM, MANIFEST, check, plain, run_own, toy_answers, tree_of

ANSWERS = toy_answers()
FIRST = hashlib.sha256("".join(ANSWERS.splitlines(True)[2:8]).encode()).hexdigest()
PREFIX = "PQCLEAN_TOY_CLEAN_"
A_PROGRAM = "int main(void) { return missing(); }\n"
WIDE = "int randombytes(unsigned char *x, unsigned long long xlen)"

LAYOUTS = {
    "pqclean": {
        "META.yml": f"claimed-nist-level: 3\nnistkat-sha256: {FIRST}\n",
        "clean/api.h": API.replace("CRYPTO_", f"{PREFIX}CRYPTO_"),
        "clean/kem.c": KEM.replace("int crypto_kem", f"int {PREFIX}crypto_kem"),
        "clean/Makefile": "all:\n\tfalse\n",
    },
    "nist": {
        "Reference_Implementation/toy/api.h": API,
        "Reference_Implementation/toy/kem.c": KEM.replace("randombytes.h", "rng.h"),
        "Reference_Implementation/toy/rng.h": f"{WIDE};\n",
        "Reference_Implementation/toy/rng.c": f"#include <openssl/none.h>\n{WIDE}\n{{\n}}\n",
        "Reference_Implementation/toy/PQCgenKAT_kem.c": A_PROGRAM,
        "KAT/toy/PQCkemKAT_64.rsp": "\ufeff" + ANSWERS.lower().replace("\n", "\r\n"),
    },
    "pq-crystals": {
        "api.h": "#define toy2_PUBLICKEYBYTES 32\n",
        "kem.h": API + "".join(f"#define {n} toy_ref_{n[11:]}\n" for n in ENTRY_POINTS),
        "kem.c": KEM.replace("api.h", "kem.h"),
        "randombytes.c": "void randombytes(char *out, int n) { no_such_call(); }\n",
        "test/test_kem.c": A_PROGRAM,
    },
    "supercop": {
        "api.h": API,
        "kem.c": '#include "crypto_kem.h"\n#include "crypto_int16.h"\n#include "part.c"\n' + KEM,
        "part.c": "CRYPTO_ALIGN(32) crypto_int16 CRYPTO_NAMESPACE(x)[crypto_kem_BYTES];\n",
    },
    "in build": {"build/api.h": API, "build/kem.c": KEM},
    "wrapped answers": plain() | {"a.rsp": re.sub(r"([0-9A-F]{60})", r"\1\r\n  ", ANSWERS)},
    "spread out": {"include/api.h": API, "src/kem.c": KEM},
}


def rsp(text):
    return plain() | {"answers.rsp": text}


FAULTS = {
    "header": (
        plain() | {"x.c": '#include "crypto_sort.h"'},
        "the header crypto_sort.h is missing",
    ),
    "symbol": (
        {"api.h": API, "kem.c": KEM.replace("sha3_256(", "my_hash(")},
        "the symbol my_hash is missing",
    ),
    "call": (
        {"api.h": API, "kem.c": KEM.replace("crypto_kem_dec", "decaps")},
        "the symbol crypto_kem_dec is missing",
    ),
    "size": (
        {"api.h": API.replace("CRYPTO_BYTES", "SS"), "kem.c": KEM},
        "the macro CRYPTO_BYTES is missing",
    ),
    "answers": (
        rsp(ANSWERS.replace(ANSWERS.split("ct = ")[8][:8], "00000000")),
        "First difference from answers.rsp: count 7, field ct",
    ),
    "kept bits": (plain("KEPT_BITS 3"), "of the 256 bits of a rejection secret follow"),
}


@pytest.fixture(scope="module")
def results():
    folders = LAYOUTS | {name: files for name, (files, _) in FAULTS.items()}
    return dict(zip(folders, run_own(*folders.values()), strict=True))


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_layout_builds_and_is_timed(results, layout):
    result = results[layout]
    assert result.status == "passed", result.error
    assert result.setup["hash_backend"] == "supplied by kembench: Keccak in portable C"
    assert (result.implementation, result.setup["scheme"]) == ("custom/mine", "unknown")


def test_an_unknown_scheme_uses_its_own_answers_or_is_offered_some(results):
    assert "All 100 counts of KAT/toy/PQCkemKAT_64.rsp" in check(results["nist"], "kat").detail
    assert "All 100 counts of a.rsp" in check(results["wrapped answers"], "kat").detail
    assert "nistkat-sha256" in check(results["pqclean"], "kat").detail
    assert results["pqclean"].setup["claimed_level"] == "3"
    bare = results["supercop"]
    assert check(bare, "kat").status == "skipped"
    (generated,) = (one for one in bare.artifacts if one.name == "generated.rsp")
    offered = bare.files[generated.sha256]
    assert offered.decode().partition("\n")[2] == ANSWERS.partition("\n")[2]


@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_is_named_in_the_first_line(results, fault):
    assert FAULTS[fault][1] in results[fault].error.partition("\n")[0]


def test_a_long_length_reaches_randombytes_on_the_m4():
    needs(GCC)
    (result,) = run_own(LAYOUTS["nist"], targets=["m4-emu"])
    assert check(result, "kat").status == "passed", result.error
    assert result.setup["hash_backend"].endswith("Keccak in Cortex-M4 assembly")


def test_a_scheme_is_known_by_its_answers_alone():
    files = dict(template(CATALOG, CATALOG.implementation("ctru-512/ref")).files)
    manifest = (
        files["impl.toml"].decode().replace("ctru-512", "saber").replace("level = 1", "level = 5")
    )
    head, _, rest = manifest.partition("[sets.saber.kat]")
    files["impl.toml"] = head + rest[rest.index("\n[") :]
    altered = files | {"common/sponge.h": files["common/sponge.h"].replace(b"0x1F", b"0x1D")}
    altered["impl.toml"] = re.sub(r"(?m)^scheme = .*", 'scheme = "Another"', files["impl.toml"])
    known, unlike = run_own(files, altered, flags=["-O1"])
    assert (known.setup["scheme"], known.setup["claimed_level"]) == ("ctru-512", "1"), known.error
    assert check(unlike, "kat").status == "skipped"
    assert "sizes of ctru-512 but different answers, from count 0" in check(unlike, "kat").detail


def test_targets_follow_the_code():
    files = {f"{folder}/{name}": text for folder in "abcd" for name, text in plain().items()}
    files |= {"b/x.c": "#include <immintrin.h>", "c/x.S": ".syntax unified"}
    files |= {"d/x.c": "#include <arm_neon.h>", "sign/api.h": "crypto_sign", "sign/x.c": ""}
    found = {u.choice: u.implementation.variant.targets for u in find_uploads(tree_of(files), "x")}
    assert found == {
        "a": ("x86", "m4-emu", "m4-board"),
        "b": ("x86",),
        "c": ("m4-emu", "m4-board"),
        "d": ("aarch64",),
    }


def test_a_manifest_may_be_written_as_in_impls():
    sources = 'sources = ["mine/*.c", "common/sponge.c"]\ninclude_dirs = ["mine", "common"]'
    (upload,) = find_uploads(tree_of(plain() | {"impl.toml": MANIFEST + sources}), "x")
    assert upload.implementation.variant.sources == ("kem.c", "common/sponge.c")
    assert "common/sponge.h" in upload.sources.files


def test_two_stars_stand_for_any_number_of_folders():
    names = ("dir/a.c", "dir/b/c.c", "dir/b/d/e.c")
    files = dict.fromkeys((*names, "f.c", "other/dir/g.c"), "")
    (upload,) = find_uploads(
        tree_of(files | {"impl.toml": MANIFEST + 'sources = ["dir/**/*.c"]'}), "x"
    )
    assert upload.implementation.variant.sources == names


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"README": ""}, "has no KEM that kembench can find"),
        ({"impl.toml": "[sets"}, "impl.toml: Expected"),
        ({"impl.toml": MANIFEST + 'sources = ["../../etc/*"]'}, "no source file matches"),
        ({"impl.toml": MANIFEST + 'sources = []\ninclude_dirs = ["/etc"]'}, "no include folder"),
        ({"impl.toml": MANIFEST + 'sources = []\ncargo_project = "."'}, "nothing is fetched"),
    ],
)
def test_unusable_files_are_refused(files, message):
    with pytest.raises(InputError, match=message):
        find_uploads(tree_of(files), "x")
