"""What the checks need from code under test, on any platform."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, ExitStack, contextmanager
from typing import Generic, NamedTuple, Protocol, TypeVar

from kembench_core.errors import KembenchError
from kembench_core.vocabulary.checks import skipped
from kembench_core.vocabulary.results import Check
from kembench_core.vocabulary.subjects import CORE_DECRYPTION as CORE_DECRYPTION
from kembench_core.vocabulary.subjects import OPERATIONS as OPERATIONS

RandomBytes = Callable[[int], bytes]


class KemFault(KembenchError):
    """A call broke its contract, for example by returning an error code."""


class KemDied(KemFault):
    """A call crashed or hung, so nothing more can be asked of this instance."""

    addresses: tuple[int, ...] = ()
    """Where it stopped, and then its caller, as far as they are known."""


class KemHung(KemDied):
    """A call did not end in time."""


class ErrorCode(KemFault):
    """A call did not return 0. For a decapsulation, `output` is what it left as the secret."""

    def __init__(self, function: str, code: int, output: bytes = b"") -> None:
        super().__init__(f"{function} returned {code} instead of 0.")
        self.code, self.output = code, output


class Kem(Protocol):
    """Each method raises `KemFault` if the call does not return 0."""

    def keygen(self, random: RandomBytes) -> tuple[bytes, bytes]:
        """Return the public key and the secret key."""

    def encaps(self, pk: bytes, random: RandomBytes) -> tuple[bytes, bytes]:
        """Return the ciphertext and the shared secret."""

    def decaps(self, sk: bytes, ct: bytes) -> bytes:
        """Return the shared secret."""


class Exchange(NamedTuple):
    pk: bytes
    sk: bytes
    ct: bytes
    ss: bytes

    @classmethod
    def of(cls, kem: Kem, random: RandomBytes) -> "Exchange":
        """Make a key and a ciphertext for it, which is not decapsulated yet."""
        pk, sk = kem.keygen(random)
        return cls(pk, sk, *kem.encaps(pk, random))


Start = Callable[[], AbstractContextManager[Kem]]
"""Starts another instance of the code, which has made no call."""


def decapsulation(kem: Kem, sk: bytes, ct: bytes) -> tuple[int, bytes]:
    """Give the code and the secret of a decapsulation that may refuse its inputs."""
    try:
        return 0, kem.decaps(sk, ct)
    except ErrorCode as refusal:
        return refusal.code, refusal.output


def in_turn(
    checks: Mapping[str, Callable[[], str | Check]],
    on_start: Callable[[str], None] = lambda name: None,
) -> Iterator[Check]:
    """Make checks that say why they pass, or raise `KemFault`. A crash skips the later ones."""
    died_in = None
    for name, check in checks.items():
        if died_in:
            yield skipped(name, f"The code did not survive the {died_in} check.")
            continue
        on_start(name)
        try:
            said = check()
            yield Check(name=name, status="passed", detail=said) if isinstance(said, str) else said
        except KemFault as fault:
            yield Check(name=name, status="failed", detail=str(fault))
            died_in = name if isinstance(fault, KemDied) else None


T_co = TypeVar("T_co", covariant=True)


class Restarting(ExitStack, Generic[T_co]):
    """Starts code when it is first needed, and again after a call has killed it."""

    def __init__(self, start: Callable[[], AbstractContextManager[T_co]]) -> None:
        super().__init__()
        self._start = start
        self._instances: list[T_co] = []

    @contextmanager
    def running(self) -> Iterator[T_co]:
        if not self._instances:
            self._instances.append(self.enter_context(self._start()))
            self.callback(self._instances.clear)
        try:
            yield self._instances[0]
        except KemDied:
            self.close()
            raise
