"""Libraries as people have them: compiled, installed, in C++, or with calls of other shapes."""

import subprocess
import tomllib

import pytest

from kembench.cli.watching import watched_paths
from kembench.sdk.paths import Place
from kembench.sdk.sharing import shareable
from kembench_core.checking import kat
from kembench_core.checking.kem import ErrorCode
from kembench_core.checking.key_checks import check_keys
from kembench_core.custom import archives
from kembench_core.custom.projects import rustflags
from kembench_core.custom.surroundings import read_code
from kembench_core.custom.uploads import find_uploads
from kembench_core.errors import InputError
from kembench_core.schemes.catalog import Catalog
from kembench_core.statistics.gate import is_same_build
from kembench_core.vocabulary.manifest import ParameterSet
from kembench_core.vocabulary.results import Finding
from kembench_worker.build import crates
from kembench_worker.build.openssl import openssl_template
from kembench_worker.settings import RunnerSettings
from kembench_x86 import host
from support.firmware import needs
from support.marks import in_ci
from support.own_code import API, KEM, check, copy_of, plain, run_own, toy_answers, tree_of
from support.wrapped import VECTOR_INSTRUCTIONS

# A toy with no security: the keys are equal, and the ciphertext is the secret under the key.
BODIES = """
#include <stddef.h>
#include <stdint.h>
typedef uint8_t u8;
static void mix(u8 *to, const u8 *a, const u8 *b) {
  for (int i = 0; i < 32; i++) to[i] = a[i] ^ (b ? b[i] : 0);
}
"""
USUAL = (
    BODIES
    + """int randombytes(u8 *, size_t);
int crypto_kem_keypair(u8 *pk, u8 *sk) { DRAW(sk); mix(pk, sk, 0); return 0; }
int crypto_kem_enc(u8 *ct, u8 *ss, const u8 *pk) { DRAW(ss); mix(ct, ss, pk); return 0; }
int crypto_kem_dec(u8 *ss, const u8 *ct, const u8 *sk) { mix(ss, ct, sk); return 0; }
"""
)
SOUND = "#define DRAW(p) randombytes(p, 32)\n" + USUAL
SIZES = "".join(
    f"#define CRYPTO_{name}BYTES 32\n" for name in ("PUBLICKEY", "SECRETKEY", "CIPHERTEXT", "")
)
HEAD = '[variants.toy]\nsize_macros = ["32", "32", "32", "32"]\n'


class Model:
    def keygen(self, random):
        return (key := random(32)), key

    def encaps(self, pk, random):
        ss = random(32)
        return bytes(a ^ b for a, b in zip(pk, ss, strict=True)), ss


ANSWERS = {"a.rsp": kat.render("toy", kat.generate(Model(), 3))}
SHAPES = {
    "toy.h": BODIES
    + """static int ready;
static void start(void) { ready = 1; }
static int make(u8 *sk, u8 *pk, const u8 *r) { mix(sk, r, 0); mix(pk, r, 0); return !ready; }
static void lock(const u8 *pk, const u8 *r, u8 *ss, u8 *ct) { mix(ss, r, 0); mix(ct, r, pk); }
static int unlock(const u8 *sk, const u8 *ct, u8 *ss) { mix(ss, ct, sk); return 1; }
""",
    "impl.toml": HEAD
    + """targets = ["x86", "m4-emu"]
headers = ["toy.h"]
init = "start()"
calls = ["make(sk, pk, coins[32])", "lock(pk, coins[32], ss, ct)", "!unlock(sk, ct, ss)"]
""",
}
OBJECTS = {
    "toy.h": BODIES
    + """#include <stdlib.h>
static int load(u8 **key, const u8 *bytes) { mix(*key = malloc(32), bytes, 0); return 0; }
""",
    "impl.toml": HEAD
    + """headers = ["toy.h"]
calls = ["(mix(sk, coins[32], 0), mix(pk, sk, 0))", "(mix(ss, coins[32], 0), mix(ct, ss, *key))",
         "mix(ss, ct, *key)"]
[variants.toy.key_objects]
type = "u8 *"
public = "load(key, pk)"
secret = "load(key, sk)"
free = "free(*key)"
""",
}
TEMPLATES = {
    "toy.hpp": BODIES
    + """#include <span>
namespace toy {
using bytes = std::span<u8, 32>;
inline void make(bytes r, bytes pk, bytes sk) { mix(&pk[0], &r[0], 0), mix(&sk[0], &r[0], 0); }
inline bool lock(bytes r, bytes pk, bytes ct, bytes ss) {
  return mix(&ss[0], &r[0], 0), mix(&ct[0], &r[0], &pk[0]), true;
}
}""",
    "impl.toml": HEAD
    + """headers = ["toy.hpp"]
flags = ["-std=c++20"]
calls = ["toy::make(coins[32], pk, sk)", "!toy::lock(coins[32], pk, ct, ss)", "mix(ss, ct, sk)"]
""",
}
DECLARED = """#include <stdint.h>
int crypto_kem_keypair(uint8_t *, uint8_t *);
int crypto_kem_enc(uint8_t *, uint8_t *, const uint8_t *);
int crypto_kem_dec(uint8_t *, const uint8_t *, const uint8_t *);
"""
THREAD = """#include <pthread.h>
static void *idle(void *p) { return p; }
#define DRAW(p) pthread_t t; if (pthread_create(&t, 0, idle, 0)) return 9; \\
  pthread_join(t, 0); randombytes(p, 32)
"""
STARTING = "pthread_t t; pthread_create(&t, 0, idle, 0); pthread_join(t, 0); "
JASMIN = "void *__jasmin_syscall_randombytes__(void *, unsigned long);\n"
SOURCES = {
    "shapes": SHAPES,
    "key objects": OBJECTS,
    "templates": TEMPLATES,
    "c++": {
        "api.h": SIZES + DECLARED,
        "kem.cpp": '#include "randombytes.h"\n' + SOUND.replace("int randombytes", "//"),
    },
    "constructor": {
        "api.h": SIZES,
        "kem.c": "static int n;\n__attribute__((constructor)) void start(void) { n = 32; }\n"
        + SOUND.replace("randombytes(p, 32)", "randombytes(p, *(volatile int *)&n)"),
    },
    "shared by make": {
        "api.h": SIZES,
        "kem.c": SOUND,
        "unused.c": "no build compiles this",
        "Makefile": "libtoy.so: kem.c\n\t$(CC) -shared -Wl,-soname,x kem.c -o $@ -lm\n",
    },
    "threads": {"api.h": SIZES, "kem.c": THREAD + USUAL},
    "jasmin": {
        "api.h": SIZES,
        "kem.c": JASMIN + "#define DRAW(p) __jasmin_syscall_randombytes__(p, 32)\n" + USUAL,
    },
}


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    """The toy, installed. It draws from the kernel, as a library that knows nothing of us does."""
    root = tmp_path_factory.mktemp("prefix")
    code = "#include <sys/random.h>\n#define DRAW(p) getrandom(p, 32, 0)\n" + USUAL
    package = f"Name: toy\nDescription: A toy\nVersion: 1.2.3\nLibs: -L{root}/lib -ltoy\n"
    tree_of({"kem.c": code, "include/toy.h": SIZES, "lib/pkgconfig/libtoy.pc": package}).write(root)
    script = """gcc -O2 -fPIC -c kem.c && ar rc libtoy.a kem.o && ln -s libtoy.so.1 lib/libtoy.so
        gcc -shared -Wl,-soname,libtoy.so.1 kem.o -o lib/libtoy.so.1"""
    subprocess.run(["sh", "-ec", script], cwd=root, check=True)
    return root


def installed(prefix):
    keys = f'[variants.toy]\nprefix = "{prefix}"\nlibraries = ["toy"]\nheaders = ["toy.h"]\n'
    return {"impl.toml": keys}


@pytest.fixture(scope="module")
def results(prefix):
    needs("pkg-config")
    folders = SOURCES | {
        "archive": {"api.h": SIZES, "libtoy.a": (prefix / "libtoy.a").read_bytes()},
        "shared": {
            "include/api.h": SIZES,
            "lib/libtoy.so": (prefix / "lib/libtoy.so").read_bytes(),
        },
        "prefix": installed(prefix),
        "pkg-config": {"impl.toml": HEAD + 'pkg_config = ["libtoy"]'},
    }
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PKG_CONFIG_PATH", str(prefix / "lib/pkgconfig"))
        settings = RunnerSettings(prefixes=f"/nowhere:{prefix}")
        every = run_own(*(one | ANSWERS for one in folders.values()), settings=settings, quick=True)
    return dict(zip(folders, every, strict=True))


@pytest.mark.parametrize("name", [*SOURCES, "archive", "shared", "prefix", "pkg-config"])
def test_it_gives_the_models_answers(results, name):
    assert results[name].status == "passed", results[name].error
    assert "All 3 counts of a.rsp match" in check(results[name], "kat").detail


def test_compiled_code_is_labelled_and_has_no_figure_that_cannot_be_known(results):
    for name in ("archive", "shared", "prefix", "pkg-config"):
        result, is_inside = results[name], name == "archive"
        assert result.setup["build"].startswith("prebuilt: ")
        assert ("gcc" in result.setup["compiler"], result.facts.tuning) == (False, None)
        metrics = {one.metric for one in result.measurements}
        assert {"cycles", "stack"} <= metrics
        assert ("code_size" in metrics, "heap" in metrics) == (is_inside, is_inside)
        assert result.setup["vector_instructions"] == "SSE"  # the C library's do not count
    assert results["archive"].implementation == "custom/mine-prebuilt"
    for name in ("prefix", "pkg-config"):
        assert results[name].setup["installed"].endswith("/lib/libtoy.so.1 (libtoy 1.2.3)")


def test_two_shared_libraries_of_one_name_are_two_builds(prefix, results, tmp_path):
    """Only an adapter is linked in, and it is the same for both. A gate would not time them."""
    command = ["gcc", "-O0", "-fPIC", "-shared", "-Wl,-soname,libtoy.so.1", prefix / "kem.c"]
    subprocess.run([*command, "-o", tmp_path / "slow.so"], check=True)
    builds = [tmp_path / "slow.so", prefix / "lib/libtoy.so"]
    folders = [{"include/api.h": SIZES, "lib/libtoy.so": one.read_bytes()} for one in builds]
    slow, again = run_own(*folders, quick=True)
    assert not is_same_build(slow.setup, results["shared"].setup)
    assert is_same_build(again.setup, results["shared"].setup)


def shared(head, in_each_draw, folder):
    """The toy as a shared library that has NIST's own names, so that no adapter calls it."""
    draw = f"#include <unistd.h>\n#define DRAW(p) getentropy(p, 32); {in_each_draw}\n"
    command = ["gcc", "-w", "-fPIC", "-shared", "-xc", "-", "-o", folder / "toy.so"]
    subprocess.run(command, input=head + draw + USUAL, text=True, check=True)
    return {"api.h": SIZES, "libtoy.so": (folder / "toy.so").read_bytes()}


@pytest.mark.slow
@pytest.mark.ci
def test_a_shared_library_gets_the_further_checks_and_a_profile(tmp_path):
    leaking = shared("static volatile char table[256];\n", "table[p[0]];", tmp_path)
    (result,) = run_own(leaking, checks="all", measure_anyway=True, profile=True, flags=["-O1"])
    found = {(one.what, one.function) for one in check(result, "constant-time").findings}
    assert ("an index that depends on a secret", "crypto_kem_enc") in found
    assert "(shared libraries)" in {entry.function for entry in result.profile}


def test_a_kem_may_lie_in_one_shared_library_and_need_another(tmp_path):
    named = SOUND.replace("crypto_kem_", "toy_kem_").replace("randombytes(p, 32)", "draw(p)")
    sources = {"a": "#include <unistd.h>\nvoid draw(void *p) { getentropy(p, 32); }", "toy": named}
    files = {"api.h": SIZES.replace("CRYPTO", "TOY_KEM") + DECLARED.replace("crypto", "toy")}
    for name, source in sources.items():
        command = ["gcc", "-w", "-fPIC", "-shared", "-xc", "-", "-o", tmp_path / name]
        subprocess.run(command, input="void draw(void *);\n" + source, text=True, check=True)
        files[f"lib/lib{name}.so"] = (tmp_path / name).read_bytes()
    (result,) = run_own(files | ANSWERS, quick=True)
    assert (result.error, result.setup.get("libraries")) == (None, "liba.so libtoy.so")


@pytest.mark.parametrize("kind", ["AVX2", "AVX-512"])
def test_a_shared_library_has_the_vector_instructions_that_it_executes(kind, tmp_path):
    feature, code = VECTOR_INSTRUCTIONS[kind]
    if host.this_cpu().lacks([feature]):
        pytest.skip(f"this CPU lacks {feature}")
    wide = f'void wide(void) {{ __asm__ volatile(".byte {code}"); }}\n'
    draws = {"": "", "wide();": "", STARTING: THREAD.partition("#define")[0]}
    runs = run_own(*(shared(draws[one] + wide, one, tmp_path) for one in draws), quick=True)
    assert [run.setup.get("vector_instructions") for run in runs] == ["SSE", kind, None]
    assert [run.facts.avx512 for run in runs] == [False, kind == "AVX-512", False]


def test_only_key_objects_are_timed_as_prepared(results):
    def is_prepared(result):
        return any(one.operation == "decaps_prepared" for one in result.measurements)

    assert [name for name, result in results.items() if is_prepared(result)] == ["key objects"]


def test_a_worker_shows_no_prefix_that_it_does_not_list(prefix):
    (result,) = run_own(installed(prefix), quick=True)
    assert (result.status, "KEMBENCH_PREFIXES" in result.error) == ("unsupported", True)


@pytest.mark.parametrize("name", ["shapes", *in_ci("c++", "constructor", "jasmin")])
def test_it_gives_them_on_the_cortex_m4_too(name):
    (result,) = run_own(SOURCES[name] | ANSWERS, targets=["m4-emu"], quick=True)
    assert (result.status, result.error) == ("passed", None)
    assert check(result, "kat").status == "passed"


def test_a_generator_of_its_own_is_named_as_the_cause_and_can_be_seeded():
    own = "static unsigned char state;\nvoid toy_seed(unsigned long s) { state = s; }\n"
    own += "#define DRAW(p) for (int i = 0; i < 32; i++) p[i] = state += !!state\n"
    record = kat.Record(0, bytes(47) + b"\7", *[bytes(range(8, 40))] * 2, b"", bytes(range(40, 72)))
    ct = bytes(a ^ b for a, b in zip(record.pk, record.ss, strict=True))
    answers = kat.render("toy", [kat.Record(**vars(record) | {"ct": ct})])
    files = {"api.h": SIZES, "kem.c": own + USUAL, "a.rsp": answers}
    wide = own.replace("char state", "long state").replace("+= !!state", "< 256 ? ++state : NEXT")
    wide += "#define NEXT (state = state * 6364136223846793005 + 1) >> 56\n"
    manifest = HEAD + 'sources = ["kem.c"]\nseed = "toy_seed(number)"'
    bare, seeded = run_own(
        files, files | {"kem.c": wide + USUAL, "impl.toml": manifest}, quick=True
    )
    assert (bare.status, "A manifest's `seed`" in bare.error) == ("failed", True)
    assert "counts of a.rsp match" in check(seeded, "kat").detail, seeded.error
    assert seeded.setup["generator"].startswith("the code's own")


SEED_KEY = """#include <stddef.h>
#include <stdint.h>
#include <string.h>
int crypto_kem_keypair_derand(uint8_t *, uint8_t *, const uint8_t *);
int crypto_kem_dec(uint8_t *, const uint8_t *, const uint8_t *);
static uint8_t pk[1184], sk[2400];
static int make(uint8_t *out, uint8_t *seed, const uint8_t *coins) {
  return crypto_kem_keypair_derand(out, sk, memcpy(seed, coins, 64));
}
static int unlock(uint8_t *ss, const uint8_t *ct, const uint8_t *seed) {
  return crypto_kem_keypair_derand(pk, sk, seed) || crypto_kem_dec(ss, ct, sk);
}
"""


def with_a_seed(*edits):
    files = copy_of("ml-kem-768/ref", *edits)
    own = tomllib.loads(files["impl.toml"].decode())["variants"]["ref"]
    files["impl.toml"] = f"""[variants.seed]
        sources = {own["sources"]}
        include_dirs = {own["include_dirs"]}
        defines = {{ MLKEM_K = 3 }}
        headers = ["seed.h"]
        size_macros = ["1184", "64", "1088", "32"]
        calls = ["make(pk, sk, coins[64])", "crypto_kem_enc", "unlock"]"""
    return files | {"seed.h": SEED_KEY}


def test_ml_kem_with_a_seed_for_its_secret_key_is_recognised():
    (result,) = run_own(with_a_seed(), flags=["-O1"], quick=True)
    assert (result.status, result.facts.parameter_set) == ("passed", "ml-kem-768"), result.error
    assert "expands the key" in result.facts.warning


@pytest.mark.slow
@pytest.mark.ci
def test_ml_kem_with_a_seed_gets_the_edge_cases_that_need_no_other_key():
    squeeze = "    sponge_squeeze(block, sizeof block, &xof);"
    faulty = with_a_seed(
        ("ml-kem/sample.c", "int found = 0;", "int found = 0, blocks = 0;"),
        ("ml-kem/sample.c", squeeze, f"{squeeze} if (++blocks == 4) memset(block + 48, 0, 120);"),
    )
    sound, spoilt = run_own(with_a_seed(), faulty, flags=["-O1"], checks="all", soak=20)
    assert [check(sound, name).verdict for name in ("edge-cases", "soak")] == ["passed"] * 2
    assert "bytes of XOF output" in check(spoilt, "edge-cases").detail
    assert check(spoilt, "edge-cases").verdict == "failed"


@pytest.mark.parametrize("refuses", [True, False])
def test_ml_kem_with_a_seed_gets_the_modulus_check(refuses):
    class Seeded:
        def keygen(self, random):
            return bytes(1184), random(64)

        def encaps(self, pk, random):
            if refuses and any(pk):
                raise ErrorCode("crypto_kem_enc", -1)
            return bytes(1088), random(32)

    known = Catalog.load().implementation("ml-kem-768/ref")
    own = known.model_copy(update={"parameters": ParameterSet(), "seed_of": "ml-kem-768"})
    verdict = check_keys(Seeded(), own, lambda what, *_: Finding(what=what, function="f"), 1)
    assert verdict.status == ("passed" if refuses else "failed")
    assert [one.what for one in verdict.findings] == ["no modulus check"] * (not refuses)


def test_any_kem_of_the_openssl_on_the_path_runs():
    needs("openssl")
    version = subprocess.check_output(["openssl", "version"], text=True).split()[1]
    if tuple(map(int, version.split(".")[:2])) < (3, 5):
        pytest.skip("OpenSSL 3.5 is not on PATH")
    files = dict(openssl_template().files)
    head, *sets = files["impl.toml"].decode().split("\n[sets.")
    kept = [one for one in sets if one.startswith(("ml-kem-768", "x25519mlkem768"))]
    files["impl.toml"] = "\n[sets.".join([head, *kept])
    pure, hybrid = run_own(files, settings=RunnerSettings(prefixes="*"), quick=True)
    assert (pure.facts.parameter_set, pure.status) == ("ml-kem-768", "passed"), pure.error
    assert (hybrid.facts.sizes.public_key, hybrid.status) == (1216, "passed"), hybrid.error


def test_a_refusal_has_one_line_for_each_reason():
    files = {f"proofs/{number}/a.c": "" for number in range(200)} | {"kem/a.c": "", "x/a.go": ""}
    with pytest.raises(InputError) as refusal:
        find_uploads(tree_of(files), "x")
    _, plain_c, go, _ = str(refusal.value).splitlines()
    assert plain_c.startswith("kem, proofs/0, proofs/1 and 198 more: nothing in it declares")
    assert go.startswith("x: it is Go")


@pytest.mark.parametrize(
    ("name", "advice"),
    [("a.hpp", "C++ headers"), ("a.jazz", "jasminc"), ("a.go", "-buildmode=c-archive")],
)
def test_code_that_cannot_be_built_gets_advice(name, advice):
    with pytest.raises(InputError) as refusal:
        find_uploads(tree_of({f"src/{name}": ""}), "x")
    assert advice in str(refusal.value)


def test_levels_that_are_not_run_are_named():
    files = plain() | {"x.h": "#if K == 2\n#endif", "Makefile": "a:\n\tcc -DK=2\nb:\n\tcc -DK=3"}
    (upload,) = find_uploads(tree_of(files), "x")
    assert "sets K to 2, 3" in upload.skipped[0]


def test_a_set_up_call_that_only_the_projects_programs_make_is_made():
    """The toy is wrong without it. The timer is none of the KEM's, and `own_init` is called."""
    kem = '#include "cpu.h"\n#define DRAW(p) randombytes(p, 32), *p ^= is_slow()\n' + USUAL
    files = {"api.h": SIZES, "kem.c": kem, "timer.c": "void timer_init(void) { __builtin_trap(); }"}
    files["cpu.h"] = "#define cpu_init toy_cpu_init\nvoid cpu_init(void);\nint is_slow(void);"
    files["cpu.c"] = (
        '#include "cpu.h"\nstatic int calls;\nvoid own_init(void) { calls++; }\n'
        "void cpu_init(void) { own_init(); }\nint is_slow(void) { return calls != 1; }"
    )
    files["tests/main.c"] = "int main(void) { cpu_init(); own_init(); timer_init(); }"
    (result,) = run_own(files | ANSWERS, quick=True)
    assert (result.status, result.setup["init"]) == ("passed", "(void)(cpu_init())"), result.error


def test_strays_and_build_products_stay_behind(tmp_path):
    tree_of(plain() | {"kem.c:Zone.Identifier": "", "caf\udce9.txt": "", "old.a": ""}).write(
        tmp_path
    )
    assert read_code(tmp_path).files.keys() == {"api.h", "kem.c"}
    (tmp_path / "kem.c").write_text("int main(void) {}")
    assert "old.a" in read_code(tmp_path).files


def test_a_local_run_has_no_upload_limit_and_an_upload_takes_what_is_needed(tmp_path, monkeypatch):
    for module in (archives.__name__, shareable.__module__):
        monkeypatch.setattr(f"{module}.MAX_ENTRIES", 5)
    needed = {"api.h": API, "kem.c": KEM, "a.rsp": toy_answers(), "LICENSE": ""}
    tree_of(needed | {f"docs/{number}.txt": "" for number in range(9)}).write(tmp_path)
    assert len((tree := read_code(tmp_path)).files) == 13
    assert shareable(tree, "x")[0].files.keys() == needed.keys()


def test_watching_reaches_linked_folders_and_common_code(tmp_path):
    files = {"kem/api.h": API, "kem/kem.c": '#include "mix.h"', "common/mix.h": "", "far/x.c": ""}
    tree_of(files | {".git/HEAD": ""}).write(tmp_path)
    (tmp_path / "kem/linked").symlink_to(tmp_path / "far")
    watched = {path.resolve() for path in watched_paths(Place(tmp_path / "kem"))}
    assert watched >= {tmp_path / name for name in (*files, "far", "common", "kem")}


def test_a_crates_own_flags_reach_rustc_and_its_other_settings_stay(tmp_path):
    config = '[registry]\ntoken = "secret"\n[build]\nrustflags = "--cfg fast"\n'
    tree_of({"Cargo.toml": "", ".cargo/config.toml": config, ".cargo/x": ""}).write(tmp_path)
    files = read_code(tmp_path).files
    assert (len(files), b"secret" in files[".cargo/config.toml"]) == (2, False)
    other = {"other/.cargo/config.toml": config.encode()}
    own = crates.own_flags(files | other, "cargo build")
    flags = crates.environment(tmp_path, own, ["-O2"])["CARGO_ENCODED_RUSTFLAGS"]
    assert flags.split("\x1f")[:3] == ["--cfg", "fast", "-Copt-level=2"]
    targets = '[target.x86_64-unknown-linux-gnu]\nrustflags = ["a"]\n'
    targets += "[target.'cfg(windows)']\nrustflags = ['b']\n"
    assert rustflags((config + targets).encode()) == ["a"]


def test_a_vendored_crate_keeps_the_examples_that_it_includes(tmp_path):
    files = {"a/src/lib.rs": 'include_str!("../examples/shown.rs");', "a/examples/shown.rs": ""}
    tree_of(files | {"a/examples/other.rs": ""}).write(tmp_path)
    assert crates._trimmed(tmp_path).files.keys() == files.keys()
