"""The estimators' parts, each against a plainer way to the same number."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from kembench_core.estimates import e8_faces
from kembench_core.estimates.counting import count_failures, counted
from kembench_core.estimates.estimate import estimate
from kembench_core.estimates.families import Ctru
from kembench_core.estimates.laws import Coins, Law, tail_log2
from kembench_core.estimates.sets import Candidate, standard_sets
from kembench_core.schemes.catalog import known_sets
from support import ctru_model


def estimated(name, **changes):
    return estimate(Candidate.of(name, changes))


@pytest.mark.parametrize(
    ("name", "changes", "failure", "bits"),
    [
        ("ml-kem-512", {}, -138.8, (118, 107)),
        ("ml-kem-768", {}, -164.8, (182, 165)),
        ("ml-kem-1024", {}, -174.8, (255, 232)),
        ("akcn-mlwe-768", {}, -160.2, (164, 148)),
        ("akcn-mlwe-768", {"nearest": 1}, -166.6, (164, 148)),
        ("akcn-mlwe-768", {"nearest": 1, "dt": 13, "du": 9, "dv": 4}, -126.4, (164, 148)),
        ("lightsaber", {}, -120, (118, 107)),
        ("saber", {}, -136, (189, 172)),
        ("firesaber", {}, -165, (260, 236)),
        ("ctru-512", {"eta": 4, "q2": 256}, -9.4, (123, 112)),
    ],
)
def test_check_values(name, changes, failure, bits):
    found = estimated(name, **changes)
    assert found.failure_log2 == pytest.approx(failure, abs=0.5)
    assert (found.classical_bits, found.quantum_bits) == pytest.approx(bits, abs=1)
    tail = dict(zip(found.tail.errors, found.tail.log2, strict=True))
    assert 0 <= tail[found.tail.threshold] - found.failure_log2 < 0.3
    assert list(tail.values()) == sorted(tail.values(), reverse=True)


@pytest.mark.parametrize("name", standard_sets())
def test_the_sizes_are_the_catalogs(name):
    values, stated = standard_sets()[name], known_sets()[name].parameters
    assert values.sizes == stated.sizes
    assert (values.public_in_secret_key,) == stated.public_in_secret_key
    assert Candidate.of(name, {}).standard == name


def test_a_weak_ciphertext_sets_the_security():
    found = estimated("ml-kem-768", eta2=1, du=12)
    assert found.block_size == found.block_sizes["ciphertext"] < found.block_sizes["key"] == 624


def test_the_extremes_are_named():
    assert estimated("ml-kem-512", k=1, eta1=1, eta2=1, du=12, dv=12).failure_log2 is None
    assert estimated("ml-kem-512", du=3).failure_log2 == 0


@given(
    weights=st.lists(st.integers(1, 50), min_size=2, max_size=9),
    count=st.integers(1, 120),
    place=st.floats(0, 1.05),
    step=st.sampled_from([1, 2, 8]),
)
def test_a_tail_is_that_of_the_plain_convolution(weights, count, place, step):
    law, plain = Law.of(np.arange(len(weights)) - 3, weights), np.ones(1)
    for _ in range(count):
        plain = np.convolve(plain, law.weights)
    values = np.arange(len(plain)) - 3 * count
    least = round(values[0] + place * len(values))
    expected = step * plain[(values >= least) & (values % step == 0)].sum()
    found = tail_log2([(law, count)], least, step)
    assert found == (pytest.approx(math.log2(expected), abs=1e-4) if expected else None)


@pytest.mark.parametrize("n", [256, 768])
def test_a_gradient_gives_the_projection_of_the_product(n):
    random = np.random.default_rng(n)
    blocks = np.arange(n // 8)
    a, b = random.integers(-5, 6, (2, len(blocks), n)).astype(np.float32)
    directions = random.integers(len(e8_faces.DIRECTIONS), size=len(blocks))
    products = np.array([ctru_model.ring_product(*pair) for pair in zip(a, b, strict=True)])
    own_blocks = products.reshape(len(blocks), -1, 8)[blocks, blocks]
    expected = (own_blocks * e8_faces.DIRECTIONS[directions]).sum(1)
    assert ((e8_faces.gradients(a, blocks, directions) * b).sum(1) == expected).all()
    assert e8_faces.ring_product(a, b) == pytest.approx(products, abs=0.01)


def test_the_decoder_fails_when_a_face_is_passed():
    q2, errors = 1 << 16, np.random.default_rng(1).normal(0, 0.16, (2000, 8))
    errors = np.rint(q2 * errors[(abs(errors) < 0.5).all(1)]).astype(int)
    is_wrong = [ctru_model.decode(np.tile(error % q2, 2), q2) != b"\0" for error in errors]
    assert 100 < sum(is_wrong) < len(errors) - 100
    assert (e8_faces.faces_passed(errors.astype(np.float32), q2) > 0).tolist() == is_wrong


@pytest.mark.parametrize("name", ["ctru-768", "cntr-768"])
def test_the_modelled_noise_is_what_encryption_adds(name):
    """Over every residue, noise and bit. CTRU's tail is sensitive to the mean, which is 1/4."""
    values, q = standard_sets()[name], ctru_model.Q
    noises = ctru_model.sample(bytes(range(256)), 2)[::2]
    sigma, e, bit = np.meshgrid(np.arange(q), noises[:16], [0, 1])
    c = ctru_model.round_ciphertext(sigma, e, bit, ctru_model.Parameters.of(known_sets()[name]))
    added = (c * q / values.q2 - sigma - bit * q / 2 + q / 2) % q - q / 2
    assert (added.mean(), added.var()) == pytest.approx(
        (values._noise.mean, values._noise.variance), abs=1e-3
    )


@pytest.mark.parametrize("tilt", [0, -0.4, 1.5])
def test_tilted_coins_have_the_mean_that_their_cumulant_gives(tilt):
    law = Coins.binomial(3) + Coins.uniform(3.4) + Coins(((0.5, 1),), 0.25)
    drawn = law.draw(np.full(200_000, tilt, np.float32), np.random.default_rng(2))
    below, above = law.cumulant(np.array([tilt - 1e-4, tilt + 1e-4]))
    assert drawn.mean() == pytest.approx((above - below) / 2e-4, abs=0.015)


def one_face(n, eta, q2, block, direction):
    """Give log2 of the chance of passing one face of CTRU, with none of the product's code.

    Gibbs sampling on the explicit matrix gives K'(t), and the saddle-point formula the tail.
    """
    random, q, powers = np.random.default_rng(1), ctru_model.Q, np.eye(2 * n, n)
    for power in range(n, 2 * n):
        powers[power] = powers[power - n // 2] - powers[power - n]
    projections = powers[:, 8 * block : 8 * block + 8] @ direction
    matrix = sparse.csr_array(projections[np.add.outer(np.arange(n), np.arange(n))])
    small = np.arange(-eta, eta + 1), [math.comb(2 * eta, i) for i in range(2 * eta + 1)]
    rounding, half_bit = (np.arange(-5.5, 6) / 12 * q / q2, 1), (np.array([0, 0.5]), 1)

    def draw(law, tilts):
        totals = np.cumsum(law[1] * np.exp(tilts[..., None] * law[0]), -1)
        return law[0][(totals < random.random((*tilts.shape, 1)) * totals[..., -1:]).sum(-1)]

    r = e = np.zeros((n, 8))
    tilt, rise, cumulant, mean, exponents = 0, 0.0015, 0, 0, []
    while mean < q:
        tilt, samples = tilt + rise, []
        for _ in range(16):
            g, f = draw(small, tilt * (matrix @ r)), 2 * draw(small, 2 * tilt * (matrix @ e))
            f[0] += 1
            r = draw(small, tilt * (matrix @ g))
            e = sum(draw(law, tilt * (matrix @ f)) for law in (small, rounding, half_bit))
            samples.append((g * (matrix @ r) + f * (matrix @ e)).sum(0))
        cumulant, mean = cumulant + rise * (mean + np.mean(samples[4:])) / 2, np.mean(samples[4:])
        exponents.append(cumulant - tilt * q)
    spread = tilt * np.std(samples[4:]) * math.sqrt(2 * math.pi)
    return (min(exponents) - math.log(spread)) / math.log(2)


@pytest.mark.slow
def test_the_far_tail_agrees_with_a_sum_over_the_worst_faces():
    """They are the 14 directions whose signs agree, in the 48 upper blocks."""
    directions = [d for d in e8_faces.DIRECTIONS if d.min() == 0]
    faces = [one_face(768, 2, 1024, 50 + 3 * at, d) for at, d in enumerate(directions)]
    expected = np.logaddexp2.reduce(faces) + math.log2(2 * 48)
    found = Ctru(n=768, eta=2, q2=1024).failure(0, lambda done: None).log2
    assert found == pytest.approx(expected, abs=1.5)


@pytest.mark.parametrize("lanes", [1, 3])
def test_each_exchange_is_counted_once(lanes):
    def every_seventh_fails(first, count, decapsulates):
        rows = np.zeros((count, 4), np.uint64)
        rows[:, 3] = np.arange(first, first + count) % 7 == 0
        return rows

    assert count_failures([every_seventh_fails] * lanes, 2345, 0, lambda *_: None) == 335


def test_the_interval_is_exact():
    none, some = counted("ref", 1000, 0, 0), counted("ref", 100, 10, 0)
    assert (none.failure_log2, none.low_log2) == (None, None)
    assert 2**none.high_log2 == pytest.approx(1 - 0.025**0.001, rel=0.01)
    assert (2**some.low_log2, 2**some.high_log2) == pytest.approx((0.0490, 0.1762), rel=0.01)
