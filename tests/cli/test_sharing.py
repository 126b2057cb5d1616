"""What leaves the machine, in an upload or in a bundle."""

import subprocess

import pytest

from kembench.bundle.contents import read_bundle
from kembench.sdk.sharing import shareable
from kembench_core.custom.surroundings import read_code
from kembench_core.errors import InputError
from support.own_code import MANIFEST, copy_of, needs_sandbox, plain, planned, tree_of, zipped
from support.stack import kembench

KEM = plain()
SECRETS = {".gitignore": "secrets/\n*.gen.*\n", "secrets/deploy_key": "private"}
MAKEFILE = """libkem.a: kem.c listed.h
\tsh generate.sh > out/made.h && cc -include out/made.h -c kem.c && ar rc $@ kem.o
deploy:
\tscp -i secrets/deploy_key libkem.a host: && sh secrets/deploy.sh
"""
PROJECT = KEM | {"Makefile": MAKEFILE, "generate.sh": "cat table.dat", "table.dat": "int made;"}
PROJECT |= {"listed.h": "private", "unused.c": "private", "notes.md": "private", "LICENSE": "MIT"}
PROJECT |= {"out/README": "private", "license.dat": "private"}


def project(tmp_path, files, links=None, repository=True):
    tree_of({"outside/key": "private", "outside/shared.h": ""}).write(tmp_path)
    tree_of(files).write(top := tmp_path / "project")
    for name, target in (links or {}).items():
        (top / name).symlink_to(target)
    if repository:
        subprocess.run(["git", "init", "-q", top], check=True)
    return top


def sent(folder):
    return set(shareable(read_code(folder), "mine")[0].files)


@pytest.mark.parametrize("repository", [True, False])
def test_what_git_ignores_stays_unless_the_build_needs_it(tmp_path, repository):
    code = '#include "sizes.gen.h"\n#include "config.h"\nextern const int zetas[];\n' + KEM["kem.c"]
    needed = {"kem.c": code, "api.h": KEM["api.h"], "config.h": "", "README": ""}
    needed |= {"sizes.gen.h": '#include "deep.gen.h"', "deep.gen.h": ""}
    needed |= {"zetas.gen.c": "const int zetas[2] = {1, 2};"}
    needed |= {"kem.c": "extern int rounds;\n" + code, "rounds.gen.c": "int rounds = 24;"}
    private = {"secrets/config.h": "", "scratch.gen.c": "int idea(void) { return 1; }"}
    private |= {"local.gen.c": 'const char *sk = "private";\nchar pk[] = "private";'}
    private |= {"old.gen.c": KEM["kem.c"], **{f"secrets/next/{n}": t for n, t in KEM.items()}}
    assert sent(project(tmp_path, needed | private | SECRETS, None, repository)) == needed.keys()


def test_a_makefile_that_mentions_a_secret_does_not_send_it(tmp_path):
    files = PROJECT | SECRETS | {"secrets/deploy.sh": "private"}
    assert sent(project(tmp_path, files)) == PROJECT.keys()


def test_rules_above_the_folder_count_but_not_for_tracked_files_or_an_ignored_folder(tmp_path):
    files = {f"{at}/{n}": t for at in ("kem", "secrets") for n, t in KEM.items()} | SECRETS
    top = project(tmp_path, files | {"kem/a.gen.txt": "", "kem/b.gen.txt": ""})
    subprocess.run(["git", "add", "-f", "kem/b.gen.txt"], cwd=top, check=True)
    assert sent(top / "kem") == {*KEM, "b.gen.txt"}
    assert sent(top / "secrets") == {*KEM, "deploy_key"}


def test_links_are_followed_only_to_the_projects_public_files(tmp_path):
    files = {"kem/kem.c": KEM["kem.c"], "api.h": KEM["api.h"], ".env": "private"} | SECRETS
    links = {"kem/api.h": "../api.h", "kem/data": "../../outside", "kem/env": "../.env"}
    links |= {"kem/key": "../secrets/deploy_key", "kem/LICENSE": tmp_path / "outside/key"}
    assert sent(project(tmp_path, files, links) / "kem") == KEM.keys()


@pytest.mark.parametrize(
    ("top", "keys", "is_named"),
    [
        (None, "", False),
        ("", 'sources = ["**/*.c"]', False),
        ("", 'sources = ["kem.c"]\ninclude_dirs = ["vendor"]', True),
        ('files = ["vendor/*.h"]', 'sources = ["kem.c"]', True),
    ],
)
def test_a_needed_file_behind_a_link_out_must_be_named(tmp_path, top, keys, is_named):
    files = KEM | {"kem.c": '#include "vendor/shared.h"\n' + KEM["kem.c"]}
    files |= {} if top is None else {"impl.toml": top + MANIFEST + keys}
    folder = project(tmp_path, files, {"vendor": "../outside"})
    if is_named:
        assert sent(folder) == {*files, "vendor/shared.h"}
    else:
        with pytest.raises(InputError, match=r"needs vendor/shared.h, but a link leads"):
            sent(folder)


def test_submit_lists_an_upload_without_a_server(tmp_path):
    result = kembench("submit", project(tmp_path, KEM | SECRETS), "--list-files")
    assert (result.returncode, result.stdout.split()) == (0, sorted(KEM))
    assert result.stderr == "Left out secrets/deploy_key, because git ignores it.\n"


def sources_of(bundle):
    (tree,) = read_bundle(bundle).sources.values()
    assert b"private" not in b"".join(tree.files.values())
    return {name for name, content in tree.files.items() if content}


def test_a_bundle_holds_what_the_build_read_and_builds_again(tmp_path):
    needs_sandbox()
    folder = project(tmp_path, PROJECT | SECRETS, {"data": "../outside"})
    result = kembench("run", folder, "--bundle", bundle := tmp_path / "a.zip", "--list-files")
    assert result.returncode == 0, result.stdout + result.stderr
    read = {*KEM, "Makefile", "generate.sh", "table.dat", "LICENSE"}
    assert sources_of(bundle.read_bytes()) == read
    assert "/table.dat\n" in result.stderr
    again = kembench("reproduce", bundle, "-v").stdout
    assert [line.split()[2] for line in again.splitlines() if line.startswith("Code size")] == [
        "agrees"
    ]


def test_a_servers_bundle_is_as_small_also_from_a_cached_build(stack):
    needs_sandbox()
    api = stack.admin
    files = KEM | {"kem.c": '#if 0\n#include "unused.h"\n#endif\n' + KEM["kem.c"]}
    (own,) = api.post("/uploads", content=zipped(files | {"unused.h": "private"})).json()
    for job in [api.submit(own["reference"]) for _ in range(2)]:
        assert api.wait(job)["status"] == "passed"
        assert sources_of(api.get(f"/jobs/{job}/export?format=bundle").content) == KEM.keys()


def test_a_design_is_built_from_only_the_files_that_it_needs():
    files = copy_of("kyber-polymul/k2red-2")
    rtl = next(name for name in files if name.endswith(".sv"))
    files[rtl] += b'// $readmemh({"rom", digit, ".dat"}, rom);'
    further = {"rom0.dat": "00", "LICENSE": "MIT", "notes.md": "private", "tb/bench.sv": "private"}
    (tree,) = planned(files | further, targets=["fpga-sim"]).sources.values()
    assert tree.files.keys() == {*files, "rom0.dat", "LICENSE"}
