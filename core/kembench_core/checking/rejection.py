"""The check `rejection`: how decapsulation answers ciphertexts that encapsulation did not make."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import cycle
from random import Random
from typing import NamedTuple

import numpy as np

from kembench_core.checking import alterations
from kembench_core.checking.edge_cases import edge_cases_of
from kembench_core.checking.kem import Exchange, Kem, KemFault, RandomBytes, Start, decapsulation
from kembench_core.checking.public_parts import public_stretches
from kembench_core.checking.rejection_key import find_rejection_key
from kembench_core.schemes.catalog import Implementation, known_set_of
from kembench_core.vocabulary.results import Check

KEYS = 8
SAMPLES_PER_KEY = 32
_QUICK_SAMPLES = 4
_FEWEST_SECRET_BYTES = 16

Budget = Callable[[int, bytes, bytes], int]
"""Says how many of a number of decapsulations, each like that with this secret key and ciphertext,
a platform can afford. It counts instructions, so that no verdict depends on the host's load."""


class _Trial(NamedTuple):
    exchange: Exchange
    how: str
    ct: bytes
    code: int
    secret: bytes


@dataclass
class RejectionCheck:
    """With fewer than `KEYS` keys it only takes samples, which suits code that is ours."""

    kem: Kem
    spare: Start
    implementation: Implementation
    random: RandomBytes
    keys: int = KEYS
    budget: Budget | None = None
    quick: bool = False
    """Only a handful of ciphertexts is tried, and the key is not searched."""
    _unjudged: list[str] = field(default_factory=list)

    def run(self) -> Check:
        self._exchanges = [Exchange.of(self.kem, self.random) for _ in range(self.keys)]
        planned = self._planned()
        left_out = max(0, len(planned) - self._affordable(len(planned)))
        trials = list(self._trials(planned[left_out:]))
        refused = [trial for trial in trials if trial.code]
        codes = " or ".join(map(str, sorted({trial.code for trial in refused})[:3]))
        has_secrets = bool(refused) and self._gives_secrets(refused)
        explicit = [t for t in refused if not has_secrets or len(set(t.secret)) == 1]
        implicit = [t for t in trials if not t.code or (has_secrets and len(set(t.secret)) != 1)]
        if explicit and self.implementation.rejection:
            how = explicit[0].how
            raise KemFault(f"A ciphertext {how} got an error, not the scheme's rejection secret.")

        notes = [self._judge_secrets(implicit)] if implicit else []
        if explicit:
            count = f"{len(explicit):,} invalid ciphertexts"
            notes.append(f"It rejects explicitly: {count} got the code {codes} and no secret.")
        elif refused:
            notes.append(f"It rejects implicitly, and also tells the caller, by the code {codes}.")
            if len({trial.secret for trial in implicit}) < len(implicit):
                notes.append("Some of them share a secret: it ignores a part of the ciphertext.")
        if left_out:
            self._unjudged.append(f"The code is slow, so {left_out:,} alterations were left out.")
        elif self.keys >= KEYS:
            strides = min(alterations.STRIDES, len(trials[0].ct) - 1)
            notes.append(f"Every byte was altered, and pairs of bytes at strides up to {strides}.")
        verdict = Check(name="rejection", status="passed", detail=" ".join(self._unjudged + notes))
        verdict.partial, verdict.unusual = bool(self._unjudged), bool(refused)
        return verdict

    def _planned(self) -> list[alterations.Alteration]:
        length, chance = self.implementation.parameters.sizes.ciphertext, Random(self.random(8))
        if self.quick or self.keys < KEYS:
            count = _QUICK_SAMPLES if self.quick else self.keys * (SAMPLES_PER_KEY - 1)
            return alterations.samples(length, count, chance)
        known, rule = known_set_of(self.implementation), self.implementation.rejection
        fields = edge_cases_of(known.set_name).ciphertext_fields if known else ()
        if rule and rule.may_be_valid:  # a coefficient's lowest bit would often give a valid one
            fields = ((length, 8),)
        return alterations.every_byte_and_pairs(length, fields, chance)

    def _affordable(self, wanted: int) -> int:
        if not self.budget or wanted <= alterations.FEWEST:
            return wanted
        passes, first = 1 if self.implementation.rejection else 2, self._exchanges[0]
        return max(alterations.FEWEST, self.budget(passes * wanted, first.sk, first.ct) // passes)

    def _trials(self, planned: list[alterations.Alteration]) -> Iterator[_Trial]:
        for alteration, one in zip(planned, cycle(self._exchanges)):
            ct = alterations.altered(one.ct, alteration)
            yield self._try(one, alterations.describe(alteration), ct)
        for one in self._exchanges:
            yield self._try(one, "of random bytes", self.random(len(one.ct)))

    def _try(self, made: Exchange, how: str, ct: bytes) -> _Trial:
        code, secret = decapsulation(self.kem, made.sk, ct)
        if secret == made.ss:
            outcome = f"got the code {code}, but" if code else "was accepted:"
            raise KemFault(f"A ciphertext {how} {outcome} it gave the real secret.")
        return _Trial(made, how, ct, code, secret)

    def _repeats(self, trial: _Trial) -> bool:
        return decapsulation(self.kem, trial.exchange.sk, trial.ct)[1] == trial.secret

    def _gives_secrets(self, refused: list[_Trial]) -> bool:
        """Say whether the outputs beside error codes are secrets, and not noise or a constant."""
        own = [trial for trial in refused if len(set(trial.secret)) > 1]
        return len({trial.secret for trial in own[:KEYS]}) > 1 and self._repeats(own[0])

    def _judge_secrets(self, trials: list[_Trial]) -> str:
        # Equal secrets betray a rejection, which matters only if no error code announces it.
        counts = Counter(trial.secret for trial in trials)
        if any(counts[trial.secret] > 1 and not trial.code for trial in trials):
            raise KemFault("Two different invalid ciphertexts gave the same secret.")
        distinct = list({trial.secret: trial for trial in trials}.values())
        for trial in trials[:SAMPLES_PER_KEY]:
            if not self._repeats(trial):
                raise KemFault(f"A ciphertext {trial.how} gave two different secrets.")
        bits = 8 * len(trials[0].secret)
        if len(distinct) >= alterations.FEWEST and (leaking := _leaking_bits(distinct)):
            raise KemFault(
                f"{leaking} of the {bits} bits of a rejection secret follow the real secret."
            )
        if not (rule := self.implementation.rejection):
            shown = f"{len(trials)} invalid ciphertexts did not give the real secret."
            return shown if self.quick else self._judge_by_the_key(trials)
        due = (rule.secret(t.exchange.pk, t.exchange.sk, t.ct, bits // 8) for t in trials)
        off_rule = [t for t, secret in zip(trials, due, strict=True) if t.secret != secret]
        if len(off_rule) > rule.may_be_valid * max(1, len(trials) // 64):
            how = off_rule[0].how
            raise KemFault(f"A ciphertext {how} did not give the scheme's rejection secret.")
        positions = range(len(trials[0].exchange.sk))
        parts = [positions[part.start : part.end] for part in rule.parts if part.field == "sk"]
        if weakness := self._weakness([at for part in parts for at in part]):
            raise KemFault(weakness)
        count = f"{len(trials) - len(off_rule):,} invalid ciphertexts"
        return f"For {count}, all {bits} bits equal the scheme's rejection secret."

    def _weakness(self, positions: Sequence[int]) -> str | None:
        """Say why these bytes of the secret key make no rejection key."""
        keys = [(one.pk, one.sk) for one in self._exchanges]
        if len(keys) < KEYS:
            return None
        public = {at for start, end in public_stretches(keys[:3]) for at in range(start, end)}
        varying = {at for at in positions if len({sk[at] for _, sk in keys}) > 1}
        if len(varying - public) >= _FEWEST_SECRET_BYTES:
            return None
        if not positions:
            return "The secret of an invalid ciphertext depends on no part of the secret key."
        fault = "come from the public key" if varying & public else "are the same in every key"
        return (
            f"The rejection key, bytes {min(positions)} to {max(positions)} of the secret key, has "
            f"{len(varying - public)} secret bytes. The others {fault}, so anyone can tell a "
            "rejection."
        )

    def _judge_by_the_key(self, trials: list[_Trial]) -> str:
        """Show implicit rejection without the scheme's rule, by a part of the key that it uses."""
        count, first = f"{len(trials):,} invalid ciphertexts", trials[0].exchange
        unrelated = f"For {count}, the secret is unrelated to the real one"
        invalid = [trial.ct for trial in trials if trial.exchange is first][:3]
        stretch = find_rejection_key(self.spare, first, invalid, self._weakness)
        if stretch and (weakness := self._weakness(stretch)):
            raise KemFault(weakness)
        if not stretch:
            self._unjudged.append(
                "Implicit rejection is not shown: no stretch of the secret key changes the secrets "
                "of invalid ciphertexts alone. The code may never reject, behind a last hash."
            )
            return f"{unrelated}."

        def depends(trial: _Trial, key_bit: int) -> bool:
            sk = alterations.altered(trial.exchange.sk, (key_bit,))
            return decapsulation(self.kem, sk, trial.ct)[1] != trial.secret

        where = f"bytes {stretch.start} to {stretch[-1]} of the secret key"
        bits = range(8 * stretch.start, 8 * stretch.stop)
        used = [bit for bit in bits if any(depends(trial, bit) for trial in trials[:KEYS])]
        if len(used) < len(bits):
            raise KemFault(
                f"Invalid ciphertexts are only partly rejected. Their secrets depend on {where}, "
                f"but only on {len(used)} of those {len(bits)} bits."
            )
        sample = [8 * stretch[5 * bit % (len(stretch) - 1)] + bit for bit in range(8)]
        for number, trial in enumerate(trials):
            if not depends(trial, bit := bits[number % len(bits)]):
                if any(depends(trial, other) for other in sample):
                    raise KemFault(
                        f"A ciphertext {trial.how} is only partly rejected. Its secret depends on "
                        f"some of {where}, but not on bit {bit % 8} of byte {bit // 8}, "
                        "as that of others does."
                    )
                self._unjudged.append(
                    f"Implicit rejection is not shown: a ciphertext {trial.how} gives a secret "
                    f"that does not depend on {where}. It is valid, or it is not rejected."
                )
                return f"{unrelated}."
        return f"{unrelated}, and depends on {where}, which a valid one's does not."


def _leaking_bits(trials: list[_Trial]) -> int:
    """Count the bits that agree or disagree with the real secret too often.

    An independent bit differs in half of 256 or more cases. Under 28% or over 72% has probability
    below 2^-30 for all bits together. A bit that leaks in half of the cases differs in 25%.
    """
    pairs = np.array([[list(trial.secret), list(trial.exchange.ss)] for trial in trials], np.uint8)
    shares = np.unpackbits(pairs[:, 0] ^ pairs[:, 1], axis=1).mean(axis=0)
    return int(np.count_nonzero(abs(shares - 0.5) >= 0.22))
