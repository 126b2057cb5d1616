"""Every figure is for a key that the code has not seen, and every label is of what ran."""

import subprocess

import pytest

from kembench_core.checking.kem import OPERATIONS
from kembench_core.jobs.plan import JobSpec, plan_job
from kembench_x86 import host
from kembench_x86.summary import X86Readings
from support.builds import CATALOG
from support.own_code import run_own
from support.wrapped import VECTOR_INSTRUCTIONS, with_optional_calls, wrapped

# It stands for a matrix that costs 40 permutations and 8 KiB of stack, and is kept for many keys.
EXPANSION = """
static __attribute__((noinline)) void expand(const uint8_t *pk)
{
  uint8_t rows[8192];
  shake128(rows, 40 * 168, pk, 32);
  __asm__ volatile("" : : "r"(rows) : "memory");
}

static void use(const uint8_t *pk)
{
  static uint8_t seen[256][8];
  if (memcmp(seen[pk[8]], pk, 8)) expand(pk);
  memcpy(seen[pk[8]], pk, 8);
}
"""
REFUSAL = """
#include <stdlib.h>
static __attribute__((noinline)) void refuse(void)
{
  volatile uint8_t record[20000];
  record[0] = 1;
#ifdef __x86_64__
  void *volatile block = malloc(3000);
  free(block);
#endif
}
"""
LOOK = {"quick": True, "measure_anyway": True}


@pytest.mark.parametrize(("target", "permutation"), [("x86", 300), ("m4-emu", 8000)])
def test_code_that_remembers_keys_pays_for_each(target, permutation):
    """`permutation` is less than one takes. With the matrix kept, a call makes at most three."""
    files = wrapped(EXPANSION, keypair="use(pk)", enc="use(pk)", dec="use(sk)")
    (run,) = run_own(files, targets=[target], profile=target == "x86", **LOOK)
    assert run.of_exchange("keccak_permutations") == [40, 42, 43]
    assert min(run.of_exchange("stack")) > 8192
    assert min(run.of_exchange("cycles") + run.of_exchange("mean_cycles")) > 40 * permutation
    expansions = [(e.operation, e.calls) for e in run.profile if e.function.startswith("expand")]
    assert expansions == [(operation, 1) for operation in OPERATIONS]


@pytest.mark.parametrize("target", ["x86", "m4-emu"])
def test_the_memory_of_decapsulation_covers_invalid_ciphertexts(target):
    malformed = "if ((ct[0] & ct[1] & ct[2] & ct[3]) == 0xFF) { refuse(); code = -1; }"
    (run,) = run_own(wrapped(REFUSAL, dec=malformed), targets=[target], **LOOK)
    assert run.figure("stack", "encaps").value < 2000 < 20000 < run.figure("stack", "decaps").value
    if target == "x86":
        assert run.figure("heap", "decaps").value >= 3000
    else:
        assert run.figure("stack_written", "decaps").value > 20000


def executing(kind):
    """The flags allow none of the kinds. All are linked, and one is reached."""
    functions = "".join(
        f".globl kind{number}\nkind{number}: .byte {code}; ret\n"
        for number, (_, code) in enumerate(VECTOR_INSTRUCTIONS.values())
    )
    number = [*VECTOR_INSTRUCTIONS, "SSE"].index(kind)
    table = "void kind0(void), kind1(void), kind2(void); static void kind3(void) {}\n"
    table += "static void (*const volatile kinds[])(void) = {kind0, kind1, kind2, kind3};"
    return wrapped(table, dec=f"kinds[{number}]()") | {"wide.S": functions}


def test_the_setup_names_the_vector_instructions_that_ran():
    usable = [
        kind
        for kind, (needs, _) in VECTOR_INSTRUCTIONS.items()
        if not host.this_cpu().lacks([needs])
    ]
    kinds = ["SSE", *usable]
    runs = run_own(*map(executing, kinds), **LOOK)
    assert [run.setup["vector_instructions"] for run in runs] == kinds
    assert [run.facts.avx512 for run in runs] == [kind == "AVX-512" for kind in kinds]


def test_vector_instructions_that_only_a_batch_executes_count_too():
    if host.this_cpu().lacks(["avx2"]):
        pytest.skip("this CPU lacks avx2")
    files, start = with_optional_calls(), "uint8_t *pk, uint8_t *sk, size_t count)\n{"
    wide = f'__asm__ volatile(".byte {VECTOR_INSTRUCTIONS["AVX2"][1]}" ::: "xmm0", "xmm1");'
    assert start in files["kem.c"]
    batched = files | {"kem.c": files["kem.c"].replace(start, start + wide)}
    runs = run_own(files, batched, **LOOK)
    assert [run.setup["vector_instructions"] for run in runs] == ["SSE", "AVX2"]


@pytest.mark.parametrize(("widest", "baseline"), [("AVX2", 1), ("AVX-512", 2)])
def test_the_baseline_follows_what_ran(widest, baseline):
    names = ["ctru-768/avx2", "ml-kem-768/upstream", "ml-kem-768/upstream-avx512"]
    entry = X86Readings(plan_job(JobSpec(implementations=names), CATALOG).runs[0])
    entry.note_vectors(widest)
    entry.settle_baseline({0, 1})
    assert entry.request.baseline_position == 1
    entry.settle_baseline({0, 1, 2})
    assert entry.request.baseline_position == baseline


def test_the_setup_names_the_library_that_was_loaded(tmp_path, monkeypatch):
    """The compiler outside the sandbox would find another."""
    decoy = tmp_path / "libcrypto.so.99"
    subprocess.run(["gcc", "-shared", "-x", "c", "/dev/null", "-o", decoy], check=True)
    (tmp_path / "lib").mkdir()
    (tmp_path / "lib/libcrypto.so").symlink_to(decoy)
    monkeypatch.setenv("LIBRARY_PATH", str(tmp_path / "lib"))
    assert host.library_file("gcc", "crypto") == decoy.name

    version = "unsigned OPENSSL_version_major(void);"
    (run,) = run_own(wrapped(version, keypair="code = (int)OPENSSL_version_major()"), **LOOK)
    major = run.setup["libraries"].removeprefix("libcrypto.so.")
    assert f"crypto_kem_keypair returned {major} " in run.error
