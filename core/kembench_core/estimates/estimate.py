"""The sizes, the security and the failure rate of one set."""

from pydantic import Field

from kembench_core.estimates.failure import Progress
from kembench_core.estimates.primal import CLASSICAL_EXPONENT, QUANTUM_EXPONENT
from kembench_core.estimates.sets import Candidate
from kembench_core.schemes.catalog import known_sets
from kembench_core.vocabulary.manifest import Security, Sizes
from kembench_core.vocabulary.model import Model

_SECURITY = "core-SVP cost of the primal attack"
_CONVOLUTION = "convolution of the noise"
_SAMPLING = "Monte Carlo sum over all blocks and directions, under a tilted law"
_LEFT_OUT = (
    f"Block size b costs {CLASSICAL_EXPONENT} b bits, or {QUANTUM_EXPONENT} b on a quantum "
    "computer. The weaker of the key and a ciphertext counts.",
    "Dual, hybrid and algebraic attacks are left out, and so are attacks that provoke failures.",
    "The failure rate is an average over honest keys and ciphertexts.",
)


class Method(Model):
    security: str
    failure: str
    assumptions: list[str]


class Tail(Model):
    """How the failure rate would change with the decoder's threshold."""

    threshold: float = Field(description="The size of error at which decoding goes wrong.")
    errors: list[float] = Field(description="Other sizes, in the same steps of the modulus q.")
    log2: list[float] = Field(description="The union bound on an exchange's having such an error.")


class Count(Model):
    """Failures of the real code."""

    implementation: str
    exchanges: int
    failures: int
    seed: int
    failure_log2: float | None = Field(description="Null if none failed.")
    low_log2: float | None = Field(description="With `high_log2`, the exact 95% interval.")
    high_log2: float


class Estimate(Model):
    name: str
    scheme: str
    standard: str | None = Field(description="The built-in set that has these parameters, if any.")
    level: int = Field(description="The NIST level that is claimed. A changed set has 0.")
    parameters: dict[str, int]
    sizes: Sizes
    bandwidth: int = Field(description="The bytes of a public key and a ciphertext together.")
    failure_log2: float | None = Field(description="Null if it never fails.")
    failure_error: float | None = Field(description="The standard error, if it is sampled.")
    classical_bits: int
    quantum_bits: int
    block_size: int = Field(description="The least of `block_sizes`.")
    block_sizes: dict[str, int] = Field(description="For attacks on the key and on a ciphertext.")
    method: Method
    tail: Tail
    pareto: bool = Field(
        False, description="No other set of its sweep beats it in bandwidth, security and failure."
    )
    counted: Count | None = None

    @property
    def security(self) -> Security:
        """The figures as a manifest has them. A sampled rate is rounded to a whole bit."""
        rate, is_sampled = self.failure_log2, self.failure_error is not None
        return Security(
            classical_bits=self.classical_bits,
            quantum_bits=self.quantum_bits,
            bits_source=f"kembench's estimate: the {self.method.security}",
            failure_log2=None if rate is None else min(round(rate, 0 if is_sampled else 1), -0.1),
            failure_source=f"kembench's estimate: a {self.method.failure}",
        )


def estimate(candidate: Candidate, seed: int = 0, progress: Progress = lambda _: None) -> Estimate:
    """Estimate a set. `seed` matters only if its failure rate is sampled."""
    values, standard, sizes = candidate.values, candidate.standard, candidate.values.sizes
    block_sizes = dict(zip(("key", "ciphertext"), values.block_sizes(), strict=True))
    least, failure = min(block_sizes.values()), values.failure(seed, progress)
    way, assumptions = _SAMPLING if values.is_sampled else _CONVOLUTION, values.assumptions
    bounds = [round(log2, 2) for log2 in failure.tail.values()]
    return Estimate(
        name=candidate.name,
        scheme=known_sets()[candidate.base].parameters.scheme,
        standard=standard,
        level=known_sets()[standard].parameters.level if standard else 0,
        parameters=dict(values),
        sizes=sizes,
        bandwidth=sizes.public_key + sizes.ciphertext,
        failure_log2=None if failure.log2 is None else round(failure.log2, 2) + 0,
        failure_error=failure.standard_error and round(failure.standard_error, 2),
        classical_bits=round(CLASSICAL_EXPONENT * least),
        quantum_bits=round(QUANTUM_EXPONENT * least),
        block_size=least,
        block_sizes=block_sizes,
        method=Method(security=_SECURITY, failure=way, assumptions=[*assumptions, *_LEFT_OUT]),
        tail=Tail(threshold=failure.threshold, errors=list(failure.tail), log2=bounds),
    )
