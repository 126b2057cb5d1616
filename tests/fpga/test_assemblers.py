"""The KEM core's assemblers refuse a program that the hardware would run wrongly."""

import importlib

import pytest

from support.builds import CATALOG


@pytest.fixture
def tools(monkeypatch):
    monkeypatch.syspath_prepend(CATALOG.root / "common/tools")
    return importlib.import_module("kem_assembler")


@pytest.fixture
def op(tools):
    vectors = importlib.import_module("vector_assembler")
    modulus = vectors.Modulus(0, 3329, 169, range(1, 129))
    return tools.Operation(vectors.Arithmetic(vectors.Constants(), modulus, 11), 2, 512)


def test_an_instruction_pauses_until_its_operand_has_landed(op):
    first = op.arithmetic.multiply(1)
    op.arithmetic.multiply(2, first)
    op.arithmetic.multiply(3, first)
    assert [one["pause"] + 1 for one in op.arithmetic.assembled()] == [11, 8, 8]


def test_three_vectors_cannot_all_be_read_in_pairs(op):
    a, b, c = (op.arithmetic.multiply(1) for _ in range(3))
    for pair in ((a, b), (b, c), (c, a)):
        op.arithmetic.multiply(1, *pair)
    with pytest.raises(ValueError, match="same bank"):
        op.arithmetic.assembled()


def test_a_transformed_vector_has_no_copy_among_the_factors(op):
    vector = op.arithmetic.multiply(1)
    op.arithmetic.inverse([vector])
    with pytest.raises(ValueError, match="operand w"):
        op.arithmetic.multiply(vector, vector)


def test_deferred_instructions_fill_the_pauses_of_a_chain(op):
    unit = op.arithmetic
    link = unit.multiply(1)
    with unit.deferred():
        fillers = [unit.multiply(2) for _ in range(3)]
    link = unit.multiply(3, unit.multiply(3, link))
    unit.multiply(link, fillers[2])
    assert [one["w"] for one in unit.assembled()[:6]] == [0, 1, 2, 1, 2, 1]


def test_a_hashs_input_cannot_be_overwritten_before_its_output_is_taken(op, tools):
    seed, other, digest = op.reserve(32, 32, 32)
    op.draw(seed + other)
    op.hash(tools.SHA3_256, seed, length=32)
    with pytest.raises(ValueError, match="may not have read"):
        op.copy(other, seed)
    op.copy(tools.SPONGE, digest)
    op.copy(other, seed)


def stored(op, polynomial, target):
    op.store([op.arithmetic.multiply(1, v, outbox=True) for v in polynomial], target, 12, "Reduce")


def test_a_loaded_span_can_change_only_once_the_writer_has_waited_for_that_load(op):
    first, second = op.reserve(384, 384)
    op.receive(first + second)
    polynomial = op.load(first, 12, "Residue")
    op.load(second, 12, "Residue")
    stored(op, polynomial, first)
    with pytest.raises(ValueError, match="may not have read"):
        op.receive(second)


def test_a_read_waits_for_all_of_a_stream_but_only_for_a_head_start_on_a_store(op):
    received, result = op.reserve(384, 384)
    op.receive(received)
    stored(op, op.load(received, 12, "Residue"), result)
    op.send(result)
    # The store takes 64 cycles for 48 words, so the last is 47 cycles behind the 13th.
    assert [read["after"] for read in op.reads] == [48, 48 + 13]


def test_nothing_is_sent_while_the_input_may_yet_be_refused(op):
    result, given, expected = op.reserve(32, 32, 32)
    op.receive(result + given + expected)
    op.copy(given, expected, "RaiseRefused")
    op.finish(result)
    assert op.reads[-1]["after"] == 16


def test_a_full_inbox_waits_for_a_later_store_and_forgets_its_oldest(op):
    span, result = op.reserve(384, 384)
    op.receive(span)
    oldest, *_ = (op.load(span, 12, "Residue") for _ in range(32))
    with pytest.raises(ValueError, match="inbox is full"):
        op.load(span, 12, "Residue")
    stored(op, oldest, result)
    assert op.load(span, 12, "Residue")[0].index == 0
    assert op.reads[-1]["after"] == 49
    with pytest.raises(ValueError, match="overwritten"):
        op.arithmetic.multiply(1, oldest[0])


def test_a_word_is_erased_only_behind_each_of_its_readers(op, tools):
    seed, digest = op.reserve(32, 32)
    op.draw(seed)
    op.hash(tools.SHA3_256, seed, length=32)
    op.copy(tools.SPONGE, digest)
    op.finish(seed)
    assert op.assembled()["erase-memory"] == [
        {"first": 4, "last": 7, "trails": False, "count": "Written", "after": 8},
        {"only_waits": 1, "count": "Absorbed", "after": 4},
        {"first": 0, "last": 3, "trails": True, "count": "Fetched", "after": 1},
    ]


def test_what_is_never_used_is_refused_since_nothing_would_erase_it(op, tools):
    (span,) = op.reserve(384)
    op.receive(span)
    op.hash(tools.SHAKE256, span, length=384)
    with pytest.raises(ValueError, match="never used"):
        op.assembled()
    op.load(tools.SPONGE, 12, "Residue")
    with pytest.raises(ValueError, match="never used"):
        op.assembled()


def test_a_field_must_hold_its_value(tools):
    with pytest.raises(ValueError, match=r"write_t\.beats cannot hold 1024"):
        importlib.import_module("microcode").encode("write_t", {"beats": 1 << 10})
