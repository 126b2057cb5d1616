"""Reading prototypes, making inputs and comparing outputs, with no compiler."""

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from kembench_core.checking.functions import Operands, Trial, make_inputs
from kembench_core.errors import InputError
from kembench_core.functions.finding import WANTED, find_code, read_function
from kembench_core.functions.prototypes import Unit
from kembench_core.jobs.plan import JobSpec, plan_job
from kembench_core.vocabulary.signatures import Argument, Signature
from support.builds import CATALOG
from support.own_code import tree_of

HEADER = """
#ifndef K
#define K 3
#endif
#define N (1 << 8) /* coefficients */
#if K == 2
#define BYTES 100
#elif defined(K) && K == 3
#define BYTES (K * N * 10u / 8) // three polynomials
#else
#define BYTES 1
#endif
typedef struct { _Alignas(32) int16_t c[N]; } poly;
typedef struct { poly vec[K]; } polyvec;
typedef union { int32_t c[N]; __m256i v[N / 8]; } wide;
typedef struct { uint64_t s[25]; unsigned at; } sponge;
typedef unsigned short word;
"""


def signature(prototype):
    files = {
        "lib/params.h": HEADER.encode(),
        "f.c": f'#include "params.h"\n{prototype} {{}}'.encode(),
    }
    return Unit(files).read("f.c").signature("f")


@pytest.mark.parametrize(
    ("prototype", "read"),
    [
        (
            "void f(uint8_t o[64], const uint16_t i[64])",
            "void (uint8_t o[64], const uint16_t i[64])",
        ),
        ("static inline word f(int32_t a, size_t n)", "uint16_t (int32_t a, unsigned long n)"),
        (
            "void f(unsigned char r[BYTES], polyvec const *a)",
            "void (uint8_t r[960], const int16_t a[768])",
        ),
        (
            "void f(wide *restrict r, const poly a[2])",
            "void (int32_t r[256], const int16_t a[512])",
        ),
        (
            "int *f(long long s[static 5][5], /* in */ const void *p)",
            "void (int64_t s[25], const uint8_t p[])",
        ),
        ("void f(int n, int8_t r[n])", "void (int32_t n, int8_t r[])"),
    ],
)
def test_a_prototype_is_read_with_its_headers(prototype, read):
    assert str(signature(prototype)) == read


@pytest.mark.parametrize(
    ("prototype", "reason"),
    [
        ("void f(sponge *s)", "unsigned at; } is not an integer"),
        ("float f(int a)", "float is not an integer"),
        ("void f(uint8_t **rows)", "pointer to a pointer"),
        ("void f(const poly *a)", "no pointer to write through"),
        ("int f(void)", "no argument"),
    ],
)
def test_what_cannot_be_called_is_refused_with_the_reason(prototype, reason):
    with pytest.raises(InputError, match=reason):
        signature(prototype)


TOKENS = [*"()[]{}*,;\n", "f", "A", "1", "int", "#if", "#define", "typedef", "struct", "f(A a)"]


@given(st.lists(st.sampled_from(TOKENS)))
@example(["int", "f(int a[", *"(" * 2000, "1", *")" * 2000, "])", "{", "}"])
@example(["typedef", "A", "A", ";", "int", "f(A a)", "{", "}"])
def test_no_text_breaks_the_reader(words):
    try:
        (found,) = find_code(tree_of({WANTED: "f.c:f", "f.c": " ".join(words)}), "mine")
    except InputError:
        return
    assert found.choice == "f.c:f"


def test_macros_that_double_or_name_themselves_are_read_at_once():
    doubling = "".join(f"#define A{n + 1} (A{n} + A{n})\n" for n in range(9))
    text = f"#define A0 1\n{doubling}#define B (B + B)\nvoid f(int8_t a[A9], int8_t b[B])"
    assert [one.length for one in signature(text).arguments] == [512, None]


SOURCE = """
void a(int16_t out[256], const int16_t in[256]) {}
void b(uint16_t *r) {}
void c(int16_t r[128]) {}
int d(uint8_t *r, size_t n) {}
"""


def joined(*names, **contract):
    uploads = {u.choice[4:]: u for u in find_code(tree_of({WANTED: "", "f.c": SOURCE}), "mine")}
    catalog = CATALOG.including(
        {u.reference: (u.implementation, u.sources) for u in uploads.values()}
    )
    every = [uploads[name].reference if name in uploads else name for name in names]
    runs = plan_job(JobSpec(implementations=every, contract=contract or None), catalog).runs
    return [kernel.signature for run in runs for kernel in run.implementation.kernels.values()]


def test_functions_take_what_they_lack_from_one_another():
    first, second = joined("a", "b")
    assert first.inputs[0].range == second.inputs[0].range == (0, 32767)
    assert second.inputs[0].length == 256
    own, _ = joined("b", "ml-kem-768/ref:ntt")
    assert (own.inputs[0].range, own.modulo) == ((0, 3328), 3329)
    _, built_in = joined("a", "ml-kem-768/ref:ntt", ranges={"in": (-5, 5)})
    assert built_in.inputs[0].range == (-5, 5)
    assert joined("ml-kem-1024/ref:compress")[0].outputs[0].length == 352


@pytest.mark.parametrize(
    ("names", "contract", "complaint"),
    [
        (["b"], {}, "--length r=N"),
        (["d"], {"lengths": {"*": 8}}, "--range n=N"),
        (["a", "c"], {}, "The arguments do not match"),
        (["a", "d"], {}, "The outputs do not match"),
        (["a"], {"ranges": {"inn": (0, 1)}}, "Did you mean 'in'"),
        (["a"], {"ranges": {"in": (0, 40000)}}, "holds -32768..32767"),
        (["a"], {"ranges": {"*": (0, 40000)}}, "No argument can hold"),
        (["b"], {"lengths": {"r": 20000}}, "over 32,768 bytes"),
        (["a", "ml-kem-768/ref"], {}, "is no single function"),
        (["ml-kem-768/ref:nt"], {}, "Did you mean 'ntt'"),
    ],
)
def test_functions_that_do_not_fit_are_refused(names, contract, complaint):
    with pytest.raises(InputError, match=complaint):
        joined(*names, **contract)


def test_a_prototype_of_other_types_gives_way_to_one_that_can_be_read():
    (own,) = find_code(tree_of({WANTED: "f.c:f", "f.c": "void f(OPAQUE(4) *r) {}"}), "f.c")
    catalog = CATALOG.including({own.reference: (own.implementation, own.sources)})
    with pytest.raises(InputError, match=r"--prototype\. The function f of f\.c, whose prototype"):
        plan_job(JobSpec(implementations=[own.reference]), catalog)
    run, _ = plan_job(JobSpec(implementations=[own.reference, "ml-kem-768/ref:ntt"]), catalog).runs
    assert str(run.implementation.kernels["f"].signature) == "void (int16_t r[256])"


def test_a_function_takes_only_the_files_that_it_needs(tmp_path):
    files = {"src/f.c": '#include "../p.h"\nint f(int a) { return g(a); }', "p.h": "int g(int);"}
    files |= {
        "src/g.c": "extern int T[];\nint g(int a) { return T[a]; }",
        "src/t.S": ".global cdecl(T)\nT: .word 1",
    }
    tree_of(files | {"src/other.c": "int f(int a) { return 0; }", "src/key": "x"}).write(tmp_path)
    assert read_function(tmp_path / "src/f.c", "f").files.keys() == {*files, WANTED}


def test_a_function_takes_what_a_headers_macro_calls_and_not_what_that_only_declares(tmp_path):
    header = "#define HASH(a) shake(a)\n#define other OWN(other)\nint shake(int);\nint other(int);"
    files = {"f.c": '#include "p.h"\nint f(int a) { return HASH(a); } // no other', "p.h": header}
    files["shake.c"] = "extern const pair state;\nint\nshake(int a) { return state.first; }"
    files["state.c"] = "const pair __attribute__((aligned(32))) state = {1, 2};"
    tree_of(files | {"other.c": "int other(int a) { return a; }"}).write(tmp_path)
    assert read_function(tmp_path / "f.c", "f").files.keys() == {*files, WANTED}


def trial(signature, inputs, outputs):
    return Trial(Operands(signature, 0, fenced=False), inputs, outputs)


def array(kind, limits, length=8, **fields):
    one = Argument(name="r", type=kind, role="output", length=length, range=limits)
    return Signature(arguments=(one,), **fields)


@given(st.sampled_from(["int8_t", "uint16_t", "int32_t", "int64_t", "uint64_t"]), st.data())
def test_inputs_reach_both_ends_of_their_range_and_stay_inside(kind, data):
    limits = st.integers(*array(kind, None).inputs[0].limits)
    low, high = sorted((data.draw(limits), data.draw(limits)))
    (values,) = make_inputs(array(kind, (low, high)), 32, seed=1)
    assert (values.min(), values.max()) == (low, high)
    assert {(low,) * 8, (high,) * 8} <= set(map(tuple, values.tolist()))
    assert high - low >= 256 or len(np.unique(values)) == high - low + 1


@given(st.permutations(range(8)), st.integers(0, 7), st.integers(0, 60))
def test_equality_up_to_a_modulus_and_one_order_hides_no_wrong_value(order, column, row):
    free = array("int16_t", (0, 3328), modulo=3329, any_order=True)
    expected = make_inputs(free, 32, seed=1)
    found = (expected[0] - 3329)[:, order]
    assert trial(free, expected, [found]).mismatch(expected) is None
    assert trial(array("int16_t", None, any_order=True), expected, [found]).mismatch(expected)
    found[row, column] += 1
    assert trial(free, expected, [found]).mismatch(expected).startswith(f"r[{column}] is ")


def test_an_order_that_changes_from_call_to_call_is_no_order():
    free = array("int16_t", None, any_order=True)
    expected = make_inputs(free, 32, seed=1)
    assert trial(free, expected, [np.sort(expected[0])]).mismatch(expected)
