import shutil

import pytest
from hypothesis import given
from hypothesis import strategies as st

from kembench_core.errors import InputError
from kembench_core.schemes.catalog import Catalog
from kembench_core.schemes.sources import SourceTree


@pytest.fixture
def root(toy_root, tmp_path):
    return shutil.copytree(toy_root, tmp_path / "impls")


def edit(root, old, new):
    manifest = root / "toy/impl.toml"
    assert old in manifest.read_text()
    manifest.write_text(manifest.read_text().replace(old, new, 1))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("level = 1", "level = ", r"impl.toml: .*line \d+"),
        ("level = 1", "level = 9", "sets.toy.level"),
        ("level = 1", "levle = 1", "levle"),
        ("tuning =", 'sets = ["tyo"]\ntuning =', "Unknown set 'tyo'. Did you mean 'toy'"),
        ('computes = "keccak"', 'computes = "kecak"', "Did you mean 'keccak'"),
        ('computes = "keccak"', 'variants = ["oK"]', "Unknown variant 'oK'"),
        ("slow = {", "encaps = {", "A kernel cannot be called encaps"),
    ],
)
def test_a_mistake_in_a_manifest_is_named(root, old, new, message):
    edit(root, old, new)
    with pytest.raises(InputError, match=message):
        Catalog.load(root)


def test_files_saved_on_windows_read_the_same(root):
    expected = Catalog.load(root).implementations
    for path in (root / "toy/impl.toml", *root.glob("toy/kat/*")):
        path.write_text(path.read_text(), encoding="utf-8-sig", newline="\r\n")
    assert Catalog.load(root).implementations == expected


def test_two_families_cannot_share_a_name(root):
    shutil.copytree(root / "toy", root / "copy")
    with pytest.raises(InputError, match="another family also defines toy/ok"):
        Catalog.load(root)


def test_a_missing_source_is_named(root):
    (root / "toy/toy.c").unlink()
    catalog = Catalog.load(root)
    with pytest.raises(InputError, match=r"no source file matches toy/toy\.c"):
        catalog.sources(catalog.implementation("toy/ok"))


def test_the_digest_covers_headers(root):
    catalog = Catalog.load(root)
    before = catalog.sources(catalog.implementation("toy/ok")).digest
    (root / "common/keccak/keccak_constants.h").write_text("")
    assert catalog.sources(catalog.implementation("toy/ok")).digest != before


@given(st.dictionaries(st.from_regex(r"[a-z]{1,3}(/[a-z]{1,3})?\.c", fullmatch=True), st.binary()))
def test_sources_survive_the_trip_to_a_worker(files):
    assert SourceTree.from_zip(SourceTree(files).to_zip()) == SourceTree(files)


def test_equal_sources_give_the_same_zip_at_any_time(monkeypatch):
    tree = SourceTree({"kem.c": b"int x;"})
    first = tree.to_zip()
    monkeypatch.setattr("time.time", lambda: 1e9)
    assert tree.to_zip() == first


def test_equal_sources_are_listed_in_one_order():
    assert list(SourceTree({"b.c": b"", "a.c": b""}).files) == ["a.c", "b.c"]


@pytest.mark.parametrize("name", ["../a.c", "/a.c", "a/../../b.c"])
def test_a_source_cannot_leave_its_folder(name):
    with pytest.raises(InputError, match="leaves its folder"):
        SourceTree({name: b""})
