"""A project that makes a static library is built by its own tool, with the job's compiler."""

import pytest

from kembench_core.custom.template import adapter_template
from kembench_core.statistics.gate import judge
from kembench_worker.build.crates import rustc_flags, with_dependencies
from kembench_worker.control import Control
from kembench_worker.settings import RunnerSettings
from kembench_x86 import host
from support.firmware import needs
from support.own_code import API, KEM, MANIFEST, check, run_own, toy_answers

# It compiles only with the project's macro, a header that the project writes, and the job's macro.
NEEDY = '#include "made.h"\n#if LEVEL != 2 || !JOB || !__OPTIMIZE_SIZE__\n#error\n#endif\n'
CODE = {
    "include/api.h": "#define CRYPTO_SECRETKEYBYTES (32 * LEVEL)\n" + API,
    "src/kem.c": NEEDY + KEM,
    "src/random.c": "int randombytes(void *out, unsigned long length) { return 0; }",
    "src/broken.c": "no project compiles this",
    "make-header.sh": "#!/bin/sh\ntouch include/made.h\n",
}
MAKEFILE = """CC = /no/such/gcc
CFLAGS = -O0 -march=native -Werror -Wall -DLEVEL=2 -Iinclude
NAME = toy
LIBRARY := lib$(NAME).a
all: no-such-test
$(LIBRARY): src/kem.o src/random.o
\t$(AR) rcs $@ $^
src/kem.o: include/made.h
include/made.h:
\t./make-header.sh
"""
CMAKE = """cmake_minimum_required(VERSION 3.13)
project(toy C)
file(TOUCH ${CMAKE_BINARY_DIR}/made.h)
add_library(toy src/kem.c src/random.c)
target_compile_definitions(toy PRIVATE LEVEL=2)
target_include_directories(toy PRIVATE include ${CMAKE_BINARY_DIR})
add_executable(demo src/broken.c)
"""
BY_HAND = "./make-header.sh && cc -DLEVEL=2 -Iinclude -c src/kem.c && ar rc out.a kem.o"
OTHER_COMPILER = "$(command -pv gcc) -Os -DJOB -Ikembench-supplied/include"
PROJECTS = {
    "make": CODE | {"Makefile": MAKEFILE},
    "cmake": CODE | {"CMakeLists.txt": CMAKE},
    "manifest": CODE | {"impl.toml": f'{MANIFEST}build = "{BY_HAND}"\nlibrary = "out.a"'},
    "another library": {"api.h": API, "kem.c": KEM, "Makefile": "lib.a:\n\tar rc $@"},
    "another library, and a set-up call": {
        "api.h": API,
        "kem.c": KEM + "void toy_init(void) {}",
        "main.c": "int main(void) { toy_init(); }",
        "Makefile": "lib.a:\n\tar rc $@",
    },
}
FAULTS = {
    "failed.\nsh: 2: nothing: not found": 'build = "nothing"',
    "made no library": 'build = "true"',
    "did not use the job's compiler": f'build = "{BY_HAND.replace("cc", OTHER_COMPILER)}"',
    "does not define a, b, c. It has crypto_kem_keypair": (
        f'build = "{BY_HAND}"\ncalls = ["a", "b", "c"]'
    ),
}
JOB = {"flags": ["-Os -DJOB"], "quick": True}


@pytest.fixture(scope="module")
def results():
    needs("cmake")
    faulty = {name: CODE | {"impl.toml": MANIFEST + keys} for name, keys in FAULTS.items()}
    folders = {
        name: files | {"a.rsp": toy_answers()} for name, files in (PROJECTS | faulty).items()
    }
    return dict(zip(folders, run_own(*folders.values(), **JOB), strict=True))


@pytest.mark.parametrize("project", PROJECTS)
def test_it_gives_the_toys_answers_from_our_generator(results, project):
    assert results[project].status == "passed", results[project].error
    assert "counts of a.rsp match" in check(results[project], "kat").detail


def test_the_setup_says_how_it_was_built(results):
    assert results["make"].setup["build"] == "make -k libtoy.a"
    assert results["make"].setup["build_flags"] == "-march=native -DLEVEL=2"
    assert results["make"].facts.tuning == "portable"
    assert results["another library"].setup["build"].startswith("each file, since `make -k lib.a`")


@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_is_named_at_the_start(results, fault):
    assert results[fault].status == "failed"
    assert fault in results[fault].error.partition("\n\n")[0]


@pytest.mark.parametrize(
    ("recipe", "status"),
    [
        ("cc -Dcrypto_kem_dec=0 -c kem.c\n\tar rc $@ kem.o", "failed"),
        ("cc -c kem.c\n\tar rc $@ kem.o\n\tfalse", "failed"),
        ("kill -KILL $$$$\n\tar rc $@ kem.o", "unsupported"),
    ],
)
def test_a_failed_make_fails_the_run_unless_the_host_killed_it(recipe, status, monkeypatch):
    monkeypatch.setattr("kembench_worker.runner._PAUSE_SECONDS", 0)
    (result,) = run_own({"api.h": API, "kem.c": KEM, "Makefile": f"lib.a:\n\t{recipe}"}, quick=True)
    assert (result.status, result.measurements) == (status, [])
    assert ("in 3 attempts" in result.error) == (status == "unsupported")


def test_the_same_project_gives_the_same_build_and_cmake_starts_at_its_top():
    needs("cmake")
    inner = "add_library(toy ${CMAKE_SOURCE_DIR}/src/kem.c)\ntarget_compile_options(toy PRIVATE -g)"
    files = {"src/api.h": API, "src/kem.c": KEM, "src/CMakeLists.txt": inner}
    files["CMakeLists.txt"] = (
        "cmake_minimum_required(VERSION 3.13)\nproject(toy C)\nadd_subdirectory(src)"
    )
    base, head = run_own(files, files | {"README": "An edit"}, fail_above=0, quick=True)
    assert (head.status, head.measurements) == ("passed", []), head.error
    assert judge([base, head], 0, {"stack": 0}).summary.startswith("The builds are identical")


def test_a_projects_flag_that_this_cpu_lacks_is_no_failure(monkeypatch):
    cpu = host.this_cpu()._replace(features=host.this_cpu().features - {"avx512f"})
    monkeypatch.setattr(host, "this_cpu", lambda: cpu)
    (result,) = run_own(CODE | {"Makefile": MAKEFILE.replace("-march=native", "-mavx512f")}, **JOB)
    assert (result.status, "avx512f" in result.error) == ("unsupported", True)


def test_the_same_projects_are_cross_compiled():
    needs("cmake")
    for result in run_own(PROJECTS["make"], PROJECTS["cmake"], targets=["m4-emu"], **JOB):
        assert (result.status, "each file" in result.setup["build"]) == ("passed", False)


def test_the_jobs_flags_reach_rustc():
    flags = rustc_flags(["-Os", "-march=native", "-mbmi", "-mno-avx2", "-DX", "-mtune=znver3"])
    features = ["-Ctarget-feature=+bmi1", "-Ctarget-feature=-avx2"]
    assert list(flags) == ["-Copt-level=s", "-Ctarget-cpu=native", *features]


def run_crate(name, **options):
    needs("cargo")
    tree = with_dependencies(adapter_template(f"rust/{name}"), RunnerSettings(), Control())
    return run_own(tree.files, expect="ml-kem-768", **options)[0]


def test_a_crate_is_built_offline_from_what_the_client_vendors():
    result = run_crate("ml-kem", quick=True)
    assert (result.status, result.setup["compiler"][:5]) == ("passed", "rustc"), result.error
    counts = {(one.operation, one.metric): one.value for one in result.measurements}
    assert counts.get(("keygen", "keccak_permutations"), 43) < 50, "none is counted four times"
    (alone,) = run_own(adapter_template("rust/ml-kem").files, quick=True)
    assert "The sandbox has no network" in alone.error.partition("\n")[0]


@pytest.mark.slow
@pytest.mark.parametrize("name", ["ml-kem", "libcrux-ml-kem"])
def test_each_crates_template_gives_all_known_answers(name):
    result = run_crate(name)
    assert "all 100 counts match" in check(result, "kat").detail, result.error
