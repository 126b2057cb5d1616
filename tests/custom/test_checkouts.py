"""A checkout that holds a collection of KEMs, with code that they share."""

import tomllib

import pytest

from kembench_core.custom import archives
from kembench_core.custom.surroundings import read_code
from kembench_core.custom.template import draft
from kembench_core.custom.uploads import find_uploads
from kembench_core.errors import InputError
from support.own_code import API, KEM, check, run_own, toy_answers, tree_of

MIXING = KEM.replace("  planted(sk, ct, difference);", "  MIX;")
BROKEN = "no build may compile this"
MAKEFILE = "CFLAGS = -I../../../common\nlibtoy.a: kem.o\n\t$(AR) -r $@ $^\n"
TOY = "crypto_kem/toy/clean"


def toy(folder, header, call):
    code = f'#include "{header}"\n#include "crypto_declassify.h"\n#define MIX {call}\n{MIXING}'
    return {f"{folder}/api.h": API, f"{folder}/kem.c": code, f"{folder}/a.rsp": toy_answers()}


CHECKOUT = {
    **toy(TOY, "mix.h", "mix()"),
    **toy("crypto_kem/other/clean", "none.h", ""),
    f"{TOY}/Makefile": MAKEFILE,
    "crypto_kem/toy/META.yml": "claimed-nist-level: 3",
    "common/mix.h": "void mix(void);",
    "common/mix.c": "void stir(void);\nvoid mix(void) { stir(); }",
    "common/wide/stir.c": "void stir(void) {}",
    "common/board.c": BROKEN,
    ".git/HEAD": "",
    **{f"docs/{number}.txt": "" for number in range(50)},
}


@pytest.fixture
def checkout(tmp_path, monkeypatch):
    """It is too large to be read whole."""
    monkeypatch.setattr(archives, "MAX_LOCAL_ENTRIES", 40)
    tree_of(CHECKOUT).write(tmp_path / "checkout")
    return tmp_path / "checkout"


def passed(tree):
    (result,) = run_own(tree.files, quick=True)
    assert result.status == "passed", result.error
    return result


def test_a_choice_reads_only_its_folder_and_what_that_shares(checkout):
    (checkout / "common/crypto_declassify.h").write_text(BROKEN)
    with pytest.raises(InputError, match="over the limit"):
        read_code(checkout)
    chosen, inside = read_code(checkout, "toy"), read_code(checkout / TOY)
    assert chosen.files.keys() == inside.files.keys()
    assert not any(name.startswith(("docs/", "crypto_kem/other/")) for name in chosen.files)
    result = passed(chosen)
    assert (result.implementation, result.setup["claimed_level"]) == ("custom/mine-toy-clean", "3")
    assert f"counts of {TOY}/a.rsp" in check(result, "kat").detail


def test_a_choice_keeps_its_answers_wherever_they_lie_in_the_given_folder(tmp_path):
    files = {f"more/avx2/crypto_kem/toy/{n}": text for n, text in (("api.h", API), ("kem.c", KEM))}
    tree_of(files | {"vectors/toy/a.rsp": "", "vectors/other/b.rsp": ""}).write(tmp_path)
    (upload,) = find_uploads(read_code(tmp_path, "toy"), "x")
    assert upload.implementation.answer_files == ("vectors/toy/a.rsp",)


@pytest.mark.parametrize(
    ("sources", "is_used"),
    [("kem.o", False), ("kem.o ../../../common/mix.o", True), ("../../../common/*.c", True)],
)
def test_a_makefile_is_used_only_if_it_compiles_the_shared_code(sources, is_used):
    files = CHECKOUT | {f"{TOY}/Makefile": MAKEFILE.replace("kem.o", sources)}
    _, upload = find_uploads(tree_of(files), "x")
    assert bool(upload.implementation.variant.build) == is_used


def test_a_signature_schemes_answers_are_not_taken_for_the_kems():
    files = {"api.h": API, "kem.c": KEM, "a.rsp": toy_answers(), "b.rsp": "count = 0\nmsg = 00"}
    (upload,) = find_uploads(tree_of(files), "x")
    assert upload.implementation.answer_files == ("a.rsp",)


def test_supplied_functions_stand_in_on_the_cortex_m4_for_shared_ones_that_need_a_heap():
    files = toy(TOY, "fips202.h", "sha3_256((uint8_t[32]){0}, ct, 1)") | {
        "common/fips202.h": "void sha3_256(void *, const void *, unsigned long);",
        "common/fips202.c": "#include <stdlib.h>\nvoid *volatile state;\n"
        "void sha3_256(void *a, const void *b, unsigned long n) { free(state = malloc(200)); }",
    }
    (result,) = run_own(files, targets=["m4-emu"], quick=True)
    assert result.status == "passed", result.error
    assert result.setup["hash_backend"].startswith("supplied by kembench")


def test_a_draft_names_the_shared_code_and_runs(checkout, tmp_path):
    draft(checkout, "toy", tmp_path / "mine").write(tmp_path / "mine")
    text = (manifest := tmp_path / "mine/impl.toml").read_text()
    (variant,) = tomllib.loads(text)["variants"].values()
    assert variant["sources"] == [f"{TOY}/kem.c"]
    assert "common/wide/stir.c" in variant["parts"][0]["sources"]
    passed(read_code(manifest))
    for wrong, message in (("comon", "comon in `only`"), ("../mine", "leaves the folder")):
        manifest.write_text(text.replace('"common"', f'"{wrong}"', 1))
        with pytest.raises(InputError, match=message):
            read_code(manifest)


def test_a_draft_of_one_part_of_a_project_takes_the_projects_build(tmp_path):
    files = {"CMakeLists.txt": "add_library(all $<TARGET_OBJECTS:a> $<TARGET_OBJECTS:b>)"}
    for name in "ab":
        files |= toy(name, "api.h", "") | {f"{name}/CMakeLists.txt": f"add_library({name} OBJECT)"}
    tree_of(files).write(tmp_path)
    text = draft(tmp_path, "a", tmp_path / "mine").files["impl.toml"].decode()
    assert tomllib.loads(text)["variants"]["a"]["build"].startswith("cmake ")


def test_a_faulty_manifest_is_named_before_its_checkout_is_read(tmp_path, monkeypatch):
    monkeypatch.setattr(archives, "MAX_LOCAL_ENTRIES", 0)
    tree_of({"mine.toml": 'checkout = "."\n[variants.mine]\nsorces = []'}).write(tmp_path)
    with pytest.raises(InputError, match=r"variants\.mine\.sorces"):
        find_uploads(read_code(tmp_path / "mine.toml"), "mine")
