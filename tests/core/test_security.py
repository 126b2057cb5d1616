"""The figures that manifests state, for the schemes that have no estimator, computed again."""

import math

import numpy as np
import pytest

from kembench_core.checking.ring_model import NOISE_THRESHOLDS
from kembench_core.estimates.laws import Law, tail_log2
from kembench_core.estimates.primal import block_size
from kembench_core.estimates.sets import standard_sets
from support.builds import KEMS

SECURITY = {i.set_name: i.parameters.security for i in KEMS.values()}


def gaussian():
    magnitudes = np.diff([0, *NOISE_THRESHOLDS, 2**15])
    return Law.of([np.arange(15), -np.arange(15)], np.tile(magnitudes, 2))


LATTICES = {
    "ntruhrss701": (700, 8192, 2 / 3, 2 / 3, 700),
    "nfllwe-256": (256, 15361, gaussian().variance, gaussian().variance, 512),
    "nfllwe-512": (512, 15361, gaussian().variance, gaussian().variance, 1024),
}


def test_every_kem_has_estimates_with_sources():
    assert all(s and s.bits_source and s.failure_source for s in SECURITY.values())
    own = {name for name, s in SECURITY.items() if s.bits_source.startswith("kembench")}
    assert own == LATTICES.keys() | standard_sets().keys()


@pytest.mark.parametrize("name", LATTICES)
def test_core_svp_bits(name):
    beta, stated = block_size(*LATTICES[name]), SECURITY[name]
    # Within the rounding, and one step of the block size.
    assert stated.classical_bits == pytest.approx(0.292 * beta, abs=0.8)
    assert stated.quantum_bits == pytest.approx(0.265 * beta, abs=0.8)


@pytest.mark.parametrize("n", [256, 512])
def test_nfllwes_failure_rate(n):
    """A bit m fails if |m + 2 error| > 7680, and the error is symmetric."""
    error = [(gaussian() * gaussian(), 2 * n), (gaussian(), 1)]
    rate = n * (3 * 2 ** tail_log2(error, 3841) + 2 ** tail_log2(error, 3840)) / 2
    assert math.log2(rate) == pytest.approx(SECURITY[f"nfllwe-{n}"].failure_log2, abs=0.06)
