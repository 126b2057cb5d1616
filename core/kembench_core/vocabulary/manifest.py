"""The format of `impl.toml`, which describes one scheme family."""

import hashlib
from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    NonNegativeInt,
    PositiveInt,
    model_validator,
)

from kembench_core.vocabulary.primes import ORDER_BITS, ring_primes
from kembench_core.vocabulary.signatures import Contract, Signature

Name = Annotated[str, Field(pattern=r"^[a-z0-9][a-z0-9-]*$")]
KernelName = Annotated[str, Field(pattern=r"^[a-z][a-z0-9_]{0,63}$")]
Symbol = Annotated[str, Field(pattern=r"^[A-Za-z_][A-Za-z0-9_]{0,199}$")]
HdlName = Annotated[str, Field(pattern=r"^[A-Za-z_][A-Za-z0-9_]{0,127}$")]
LibraryName = Annotated[str, Field(pattern=r"^[A-Za-z][A-Za-z0-9_.+-]*$")]
SizeMacro = Annotated[str, Field(pattern=r"^[A-Za-z0-9_()+*/:<>, -]{1,300}$")]
Expression = Annotated[str, Field(min_length=1, max_length=2000)]
Package = Annotated[str, Field(pattern=r"^[A-Za-z][A-Za-z0-9_.+-]{0,99}$")]
HeaderName = Annotated[str, Field(pattern=r"^[\w+-]+(/[\w+-]+)*(\.\w+)?$")]
Sha256 = Annotated[str, Field(pattern=r"^[0-9a-f]{64}$")]
HashName = Literal["sha3_256", "sha3_512", "shake_128", "shake_256", "sha256", "sha512"]
Notion = Literal["IND-CCA2", "IND-CPA"]
Tuning = Literal["portable", "tuned", "upstream"]

CHANGED_SET = "KEMBENCH_CHANGED_SET"
"""A set with this macro says that it has other parameters than its scheme's known sets."""
MAX_KEY_BYTES = 4 << 20
"""The limit on each size of a user's own KEM."""


class Strict(BaseModel):
    """An immutable value that refuses fields it does not know."""

    model_config = ConfigDict(frozen=True, extra="forbid", serialize_by_alias=True)


def optional(default: object, description: str) -> Any:
    """Declare a field that is written only when it is used.

    A request or a manifest that leaves it alone then keeps its JSON, and so its digest.
    """
    return Field(default, description=description, exclude_if=lambda value: value == default)


class Sizes(Strict):
    """Sizes in bytes."""

    public_key: PositiveInt
    secret_key: PositiveInt
    ciphertext: PositiveInt
    shared_secret: PositiveInt


class KnownAnswers(Strict):
    """Identifies the 100-count NIST known-answer file of a parameter set."""

    title: str
    sha256: Sha256
    origin: str


class RejectionPart(Strict):
    """A slice of one input. Negative positions count from the end."""

    field: Literal["pk", "sk", "ct"]
    start: int | None = None
    end: int | None = None
    hash: Literal["sha3_256"] | None = optional(None, "The slice is hashed first.")

    def take(self, inputs: Mapping[str, bytes]) -> bytes:
        data = inputs[self.field][self.start : self.end]
        return hashlib.new(self.hash, data).digest() if self.hash else data


class RejectionRule(Strict):
    """How a scheme derives the secret of a rejected ciphertext: a hash of joined slices."""

    hash: HashName
    parts: tuple[RejectionPart, ...]
    may_be_valid: Annotated[int, Field(ge=0, le=8)] = optional(
        0, "How many of the check's altered ciphertexts may be valid ones of other secrets."
    )

    def secret(self, pk: bytes, sk: bytes, ct: bytes, length: int) -> bytes:
        inputs = {"pk": pk, "sk": sk, "ct": ct}
        data = b"".join(part.take(inputs) for part in self.parts)
        if self.hash in ("shake_128", "shake_256"):
            return bytes(getattr(hashlib, self.hash)(data).digest(length))
        return hashlib.new(self.hash, data).digest()[:length]


class Security(Strict):
    """Estimates, by the core-SVP cost of the primal attack. They serve to compare schemes."""

    classical_bits: PositiveInt
    quantum_bits: PositiveInt
    bits_source: str
    failure_log2: float | None = Field(None, lt=0, description="Null if it never fails.")
    failure_source: str


class SecurityClaim(Strict):
    """The designers' own figures, where they differ from kembench's estimates."""

    classical_bits: PositiveInt | None = None
    quantum_bits: PositiveInt | None = None
    failure_log2: float | None = Field(None, lt=0)
    source: str
    reason: str = Field(description="Why the two differ, as far as that is known.")


class Ring(Strict):
    """Z_Q[X] / (X^degree + 1), where Q is the product of the first primes of a word size."""

    word_bits: Literal[16, 32, 64]
    degree: Literal[256, 512, 1024, 2048, 4096, 8192, 16384, 32768]
    primes: int = Field(ge=1, le=100)

    @model_validator(mode="after")
    def _has_its_primes(self) -> Self:
        if self.primes > len(ring_primes(self.word_bits)):
            raise ValueError(f"there are not that many primes for {self.word_bits} bits")
        if 2 * self.degree > 1 << ORDER_BITS[self.word_bits]:
            raise ValueError(f"the primes for {self.word_bits} bits do not allow that degree")
        return self

    @property
    def moduli(self) -> tuple[int, ...]:
        return ring_primes(self.word_bits)[: self.primes]

    @property
    def poly_bytes(self) -> int:
        """The size of a polynomial as a kernel's operand, where each residue has 64 bits."""
        return 8 * self.degree * self.primes

    @property
    def encryption_sizes(self) -> Sizes:
        """Give the sizes in memory of the encryption scheme that the library builds on the ring."""
        poly = self.word_bits // 8 * self.degree * self.primes
        message = self.degree // 8
        return Sizes(
            public_key=2 * poly, secret_key=poly, ciphertext=2 * poly, shared_secret=message
        )

    @property
    def defines(self) -> dict[str, int]:
        return {f"RING_{name.upper()}": value for name, value in self.model_dump().items()}


class ParameterSet(Strict):
    scheme: str = "unknown"
    level: int = Field(0, ge=0, le=5, description="The NIST security level that is claimed, or 0.")
    known_sizes: Sizes | None = Field(None, alias="sizes", description="A build may find them.")
    kat: KnownAnswers | None = Field(None, description="Only a user's own code can do without.")
    defines: dict[str, int | str] = {}
    rejection: RejectionRule | None = Field(None, description="Replaces the family's rule.")
    notion: Notion = optional("IND-CCA2", "Only an IND-CCA2 KEM rejects invalid ciphertexts.")
    caveat: str | None = optional(None, "A few words that go wherever the set's figures do.")
    security: Security | None = Field(None, exclude=True)  # no runner needs it
    claim: SecurityClaim | None = Field(None, exclude=True)
    ring: Ring | None = optional(None, "Makes this a ring, which has kernels and no KEM.")
    public_in_secret_key: tuple[tuple[NonNegativeInt, NonNegativeInt], ...] = optional(
        (), "The start and end of each stretch that is no secret, such as a copy of the public key."
    )

    @model_validator(mode="after")
    def _stretches_fit(self) -> Self:
        end = self.known_sizes.secret_key if self.known_sizes else MAX_KEY_BYTES
        if not all(a < b <= end for a, b in self.public_in_secret_key):
            raise ValueError("public_in_secret_key must lie within the secret key")
        return self

    @property
    def sizes(self) -> Sizes:
        """For code that has been built. A ring has those of the encryption scheme on it."""
        sizes = self.ring.encryption_sizes if self.ring else self.known_sizes
        assert sizes, "only a build can tell these sizes"
        return sizes

    @property
    def warning(self) -> str:
        notion = "IND-CPA only" if self.notion == "IND-CPA" else None
        return ", ".join(filter(None, (notion, self.caveat)))


class Part(Strict):
    """Code beside a KEM's own, which is compiled into an archive and linked only if it is used."""

    sources: tuple[str, ...]
    include_dirs: tuple[str, ...] = ()
    defines: dict[str, int | str] = {}
    platform: str | None = Field(None, description="The only one on which it is used.")
    shared: bool = Field(
        False, description="It is a framework's. The KEM sees its headers, and is not tuned by it."
    )
    spare: bool = Field(False, description="A file that does not compile is left out.")


class KeyObjects(Strict):
    """How a library keeps a key. In these expressions and in `calls`, `key` points to one."""

    type: Expression
    public: Expression = Field(description="Loads `pk` into it.")
    secret: Expression = Field(description="Loads `sk` into it.")
    free: Expression | None = None


class Variant(Strict):
    """How to build one implementation of the family. Paths are relative to `impls/`."""

    description: str = ""
    tuning: Tuning | None = Field(None, description="If it is left out, the object code tells.")
    targets: tuple[str, ...] = ("x86",)
    hash_backend: str = "the code's own"
    sources: tuple[str, ...] = ()
    include_dirs: tuple[str, ...] = ()
    sets: tuple[str, ...] | None = None
    flags: tuple[str, ...] = ()
    defines: dict[str, int | str] = {}
    cpu_features: tuple[str, ...] = ()
    symbol_prefix: str = ""
    cargo_project: str | None = None
    kernel_sources: tuple[str, ...] = ()
    permutations: dict[str, PositiveInt] = Field(
        {}, description="The Keccak-f[1600] functions, each with the states that a call permutes."
    )
    hash_functions: tuple[str, ...] = Field(
        (), description="Patterns for the functions whose time, callees included, is hashing."
    )
    libraries: tuple[LibraryName, ...] = optional((), "The system's libraries that it links with.")
    system_headers: dict[HeaderName, str] = optional(
        {}, "The system's headers that it needs, each with its package."
    )
    core_decryption: Literal["sha3_256", "sha256"] | None = optional(
        None, "Its kernels export `kembench_decryption`, and this hash of a message is the secret."
    )
    public_divisions: tuple[str, ...] = optional((), "Functions that divide only public numbers.")
    calls: tuple[Expression, Expression, Expression] | None = optional(
        None, "The code's names for the three calls, or C expressions that make them."
    )
    init: Expression | None = optional(None, "Sets the library up, once.")
    seed: Expression | None = optional(None, "Gives the library's own generator a `seed`.")
    key_objects: KeyObjects | None = optional(None, "They also give it prepared calls.")
    headers: tuple[str, ...] = optional((), "They give the sizes, in place of the set.")
    size_macros: tuple[SizeMacro, SizeMacro, SizeMacro, SizeMacro] | None = optional(
        None, "C expressions for the sizes, if they are not CRYPTO_PUBLICKEYBYTES and so on."
    )
    build: str | None = optional(None, "A shell command that makes a library.")
    library: str | None = optional(None, "A pattern for what `build` makes, or for prebuilt code.")
    prefix: str | None = optional(None, "Where its `libraries` are installed.")
    pkg_config: tuple[Package, ...] = optional((), "The installed packages that it links with.")
    parts: tuple[Part, ...] = optional((), "In the order in which the linker searches them.")

    @property
    def is_prebuilt(self) -> bool:
        return bool(self.library and not self.build)

    @property
    def finds_its_sizes(self) -> bool:
        return bool(self.headers or self.size_macros)

    @property
    def needs_avx512(self) -> bool:
        return any(feature.startswith("avx512") for feature in self.cpu_features)


class Kernel(Strict):
    """A building block that is checked and timed alone."""

    description: str
    computes: KernelName | None = Field(
        None, description="The kernel whose outputs this alternative must reproduce."
    )
    variants: tuple[str, ...] | None = None
    sets: tuple[str, ...] | None = None
    contract: Contract | None = optional(None, "Its operands as those of a C function.")

    # A job of single functions fills in the rest.
    symbol: Symbol | None = optional(None, "Its name in the table or the file.")
    file: str | None = optional(None, "It is a function of this file, and has no table.")
    signature: Signature | None = optional(None, "Without one, its operands are plain bytes.")


HdlValues = dict[HdlName, Annotated[int, Field(ge=-(1 << 31), lt=1 << 31)]]


class Design(Strict):
    """An FPGA core with the ports of docs/fpga.md. Paths are relative to `impls/`."""

    description: str
    top: HdlName
    sources: tuple[str, ...] = Field(min_length=1, description="In order, so packages go first.")
    include_dirs: tuple[str, ...] = ()
    parameters: HdlValues = {}
    clock_mhz: float = Field(50, ge=10, le=400, description="The bitstream's clock, at most.")
    placement_seed: int = Field(1, ge=1, lt=1 << 30)
    sets: dict[Name, HdlValues] = optional(
        {}, "Makes it a whole KEM. Each set that it computes has further parameters."
    )
    marks_busy: bool = optional(False, "Its port `busy_o` says which cycles are its own work.")
    activity: Annotated[tuple[HdlName, ...], Field(max_length=8)] = optional(
        (), "The module that each bit of a KEM's port `activity_o` shows at work."
    )
    bare: bool = optional(False, "It has ports of its own, and so gets only an area and a clock.")
    stream_bits: Literal[8, 16, 32, 64] = optional(8, "The width of a KEM's data streams.")
    core: HdlName | None = optional(None, "The module inside `top` whose area counts.")
    vhdl_top: HdlName | None = optional(None, "The VHDL entity that a Verilog `top` instantiates.")

    @model_validator(mode="after")
    def _only_a_kem_has_streams(self) -> Self:
        if self.bare and self.sets:
            raise ValueError("a bare design is never run, so it has no sets")
        for name, is_set in (("activity", self.activity), ("stream_bits", self.stream_bits != 8)):
            if is_set and not self.sets:
                raise ValueError(f"only a design with sets, which is a whole KEM, has {name}")
        return self


class Manifest(Strict):
    sets: dict[Name, ParameterSet] = {}
    """A manifest with variants and no sets has one set, of which it says nothing."""
    variants: dict[Name, Variant] = {}
    rejection: RejectionRule | None = None
    kernels: dict[KernelName, Kernel] = {}
    designs: dict[Name, Design] = {}
    checkout: str | None = Field(None, description="The folder of the code, if it lies elsewhere.")
    only: tuple[str, ...] = Field((), description="The parts of a large checkout to read.")
    files: tuple[str, ...] = Field((), description="They travel even if ignored or behind a link.")
