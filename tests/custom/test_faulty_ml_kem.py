"""Faults of the kinds that ML-KEM implementations have shipped, planted in a copy of ours."""

import pytest

from support.marks import in_ci
from support.own_code import check, copy_of, run_own, without_answers

NAME = "ml-kem-512/ref"
KEM, PKE, ENCODING = (f"ml-kem/{name}.c" for name in ("kem", "pke", "encoding"))
COMPARISON, CHOICE = "  return ct_differ_mask(", "  ct_copy_if("
STORING = "    poly_encode(dk + i * POLY_BYTES(Q_BITS), &s[i], Q_BITS);"
TRANSFORM = "    poly_ntt(&s[i]);"
API = """
#define CRYPTO_PUBLICKEYBYTES 800
#define CRYPTO_SECRETKEYBYTES 1632
#define CRYPTO_CIPHERTEXTBYTES 768
#define CRYPTO_BYTES 32
"""

both_platforms = pytest.mark.parametrize("target", ["x86", *in_ci("m4-emu")])


def before(file, text, addition):
    return file, text, addition + text


def run_all(files, target):
    (run,) = run_own(files, targets=[target], checks="all", flags=["-O1"])
    return run


@pytest.mark.parametrize("target", in_ci("x86", "m4-emu"))
def test_the_copy_passes_every_check(target):
    run = run_all(copy_of(NAME), target)
    others = {one.name: one.verdict for one in run.checks if one.verdict != "passed"}
    assert others == ({} if target == "x86" else {"memory": "partial"}), run.checks


@both_platforms
def test_careless_code_fails_the_advisory_checks_and_a_rare_input(target):
    files = copy_of(
        NAME,
        (KEM, "!is_reduced(ek) ||", "(0 & is_reduced(ek)) ||"),
        ("common/wipe.h", "  wipe_below((bytes", "  if (0) wipe_below((bytes"),
        (KEM, "if (draw(d_and_z", "if (0 & draw(d_and_z"),
        (KEM, "  encapsulation work;\n  if", "  static encapsulation work;\n  if"),
        # Only a ciphertext that starts with many zeros meets this fault.
        before(KEM, CHOICE, "  rejection_secret[0] ^= !(ct[0] | ct[1] | ct[2] | ct[3]);"),
    )
    run = run_all(files, target)
    expected = {
        "edge-cases": "differ from ml-kem-512/ref: decaps for",
        "key-checks": "Found: no modulus check in crypto_kem_enc",
        "reentrancy": "a write to the static variable work",
        "generator-failure": "success although randombytes failed in draw (common/entry.h:",
        "residue": "of the shared secret",
    }
    failed = {one.name: one.detail for one in run.checks if one.status == "failed"}
    assert failed.keys() == expected.keys(), failed
    assert all(words in failed[name] for name, words in expected.items()), failed
    assert run.error.startswith("The edge-cases check failed")


@pytest.mark.slow
@pytest.mark.ci
def test_a_sampler_that_reads_zeros_after_552_bytes_fails():
    squeeze = "    sponge_squeeze(block, sizeof block, &xof);"
    files = copy_of(
        NAME,
        ("ml-kem/sample.c", "int found = 0;", "int found = 0, blocks = 0;"),
        ("ml-kem/sample.c", squeeze, f"{squeeze} if (++blocks == 4) memset(block + 48, 0, 120);"),
    )
    assert "bytes of XOF output" in check(run_all(files, "x86"), "edge-cases").detail


@both_platforms
def test_a_skipped_byte_and_a_rare_wrong_key_fail_a_plain_run(target):
    skipping = copy_of(NAME, before(PKE, COMPARISON, "  expected[640] = ct[640];"))
    unreduced = "for (int n = 0; n < N; n++) s[i].c[n] += Q * !s[i].c[n];"
    storing = without_answers(copy_of(NAME, before(PKE, STORING, unreduced)))
    skips, stores = run_own(skipping, storing, targets=[target], flags=["-O1"])
    assert "in byte 640, was accepted" in check(skips, "rejection").detail
    assert "This is ml-kem-512 with a fault" in check(stores, "kat").detail
    assert (skips.status, stores.status) == ("failed", "failed")


@pytest.mark.parametrize("target", in_ci("x86", "m4-emu"))
def test_a_branch_in_key_generation_is_found_with_no_manifest(target):
    branch = '    if (s[i].c[0] == 1) __asm__ volatile("nop; nop; nop; nop; nop; nop");\n'
    files = copy_of(NAME, before(PKE, TRANSFORM, branch))
    line = files[PKE].decode().splitlines(keepends=True).index(branch) + 1
    code = [name for name in files if name.endswith((".c", ".h")) and "/kernels/" not in name]
    files = {name.rpartition("/")[2]: files[name] for name in code}
    assert len(files) == len(code)
    files = {name: text.replace(b"keccak/", b"") for name, text in files.items()}
    files["params.h"] = b"#define MLKEM_K 2\n" + files["params.h"]
    verdict = check(run_all(files | {"api.h": API}, target), "constant-time")
    assert verdict.verdict == "failed"
    assert [(one.function, one.line) for one in verdict.findings] == [("pke_keygen", line)]


@pytest.mark.parametrize("target", in_ci("x86", "m4-emu"))
def test_an_error_code_excuses_only_the_branch_that_decides_it(target):
    nops = '__asm__ volatile("nop; nop; nop; nop; nop; nop");'
    rare = f"  if (ss[0] + 256 * ss[1] == 1000) {nops}\n"
    refusal = f"  if (rejected) {{ {nops} return -1; }}\n"
    last = "  memcpy(ss, work.digest, SEED_BYTES);\n  return 0;\n}"
    files = copy_of(NAME)
    head, _, tail = files[KEM].decode().rpartition(last)
    text = head + last.replace("  return", f"{rare}{refusal}  return") + tail
    lines = [text.splitlines(keepends=True).index(one) + 1 for one in (rare, refusal)]
    verdict = check(run_all(files | {KEM: text}, target), "constant-time")
    assert [(one.line, one.judged) for one in verdict.findings] == [
        (lines[0], True),
        (lines[1], False),
    ]


@pytest.mark.parametrize("target", in_ci("m4-emu"))
def test_a_word_written_past_an_array_on_the_stack_fails_memory(target):
    loop = "i < RUN_PAIRS; i++) {\n      a[i] = take_pair("
    files = copy_of("ml-kem-768/m4", ("common/m4/bit_stream.h", loop, loop.replace("<", "<=")))
    (run,) = run_own(files, targets=[target], checks="all")
    (finding,) = check(run, "memory").findings
    assert (run.status, finding.file) == ("failed", "common/m4/bit_stream.h")
