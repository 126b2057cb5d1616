"""What an implementation is one of: a KEM, a ring, single functions or a multiplier."""

from dataclasses import dataclass
from typing import Literal

Kind = Literal["kem", "ring", "function", "fpga"]

OPERATIONS = ("keygen", "encaps", "decaps")
"""Those of a KEM, which together make an exchange."""
BATCH = 8
"""The operations in a batch that is timed. Its figure is for one of them."""
BATCHES = ("keygen_batch", "encaps_batch", "decaps_batch")
PREPARATIONS = {"prepare_pk": "encaps_prepared", "prepare_sk": "decaps_prepared"}
"""Each with the operation that takes its prepared key."""
OPTIONAL_OPERATIONS = (*BATCHES, *PREPARATIONS, *PREPARATIONS.values())
"""Those that x86 code may have beside an exchange's. They are never compared with single calls."""
OPTIONAL_FUNCTIONS = {
    "keygen_batch": "crypto_kem_keypair_batch",
    "encaps_batch": "crypto_kem_enc_batch",
    "decaps_batch": "crypto_kem_dec_batch",
    "prepare_pk": "crypto_kem_prepare_pk",
    "prepare_sk": "crypto_kem_prepare_sk",
    "encaps_prepared": "crypto_kem_enc_prepared",
    "decaps_prepared": "crypto_kem_dec_prepared",
    "prepared_pk_bytes": "crypto_kem_prepared_pk_bytes",
    "prepared_sk_bytes": "crypto_kem_prepared_sk_bytes",
}
"""Those of the operations, and two that give sizes, in the order of harness/kem.h."""
CORE_DECRYPTION = "core_decryption"
"""Decryption with no decoding or hashing. It has only a throughput."""
DESIGN_OPERATIONS = ("ntt", "intt", "pwm", "polymul")
"""Those of a multiplier, in the order of their codes on a core's `op_i`."""


def single_call(operation: str) -> str:
    """Give the single operation that a batch, or a call with a prepared key, stands for."""
    return operation.partition("_")[0]


@dataclass(frozen=True)
class Subject:
    kind: Kind
    plural: str
    operations: tuple[str, ...] = ()
    """A ring's and single functions' are the kernels of their implementation."""
    checks: tuple[str, ...] = ()
    """The further checks that apply to it."""


_OF_A_KEM = (
    *("edge-cases", "memory", "constant-time", "key-checks", "alignment", "reentrancy"),
    *("generator-failure", "residue", "soak"),
)
KEM = Subject("kem", "KEMs", OPERATIONS, _OF_A_KEM)
RING = Subject("ring", "rings")
"""The arithmetic of one ring. Its operations are built and called as kernels are."""
FUNCTION = Subject("function", "single functions", checks=("constant-time",))
"""Kernels with no KEM around them, such as one function of a user's file."""
MULTIPLIER = Subject("fpga", "RTL", DESIGN_OPERATIONS)
"""An FPGA core that multiplies ML-KEM's polynomials. ML-KEM runs on top of it as a check."""
