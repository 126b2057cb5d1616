"""Says which scheme a user's code is, by its known answers. Its name can only be refuted."""

import hashlib
import re
from dataclasses import dataclass

from kembench_core.checking import kat
from kembench_core.checking.drbg import SEED_BYTES, Drbg
from kembench_core.checking.kem import Kem, KemFault
from kembench_core.schemes.catalog import Implementation, known_sets
from kembench_core.schemes.sources import SourceTree
from kembench_core.vocabulary.manifest import CHANGED_SET
from kembench_core.vocabulary.results import Check

ANSWERS_FILE = "generated.rsp"
_KEY_SEED_BYTES = 64
_FACTS_OF_A_SET = ("scheme", "level", "notion", "caveat", "public_in_secret_key", "kat")
_EXPANDS = "decapsulation expands the key from a seed"
_FIELD = re.compile(
    r"^[ \t]*+(count|seed|pk|sk|ct|ss)[ \t]*+=(.*+(?:\n[0-9a-f \t]++$)*+)",  # hex may be wrapped
    re.IGNORECASE | re.MULTILINE,
)


def parse_answers(name: str, content: bytes) -> list[kat.Record]:
    rows: list[dict[str, str]] = []
    text = content.decode("utf-8-sig", errors="replace")
    for field, value in _FIELD.findall("\n".join(text.splitlines())):
        if field.lower() == "count":
            rows.append({})
        if rows:
            rows[-1][field.lower()] = "".join(value.partition("#")[0].split())
    records = []
    for number, row in enumerate(rows[: kat.COUNTS]):
        try:
            values = (bytes.fromhex(row[field]) for field in ("seed", *kat.OUTPUT_FIELDS))
            records.append(kat.Record(int(row["count"]), *values))
        except (KeyError, ValueError):
            raise KemFault(f"Record {number} of {name} lacks a field, or is not hex.") from None
        if len(records[-1].seed) != SEED_BYTES:
            raise KemFault(f"The seed in record {number} of {name} is not {SEED_BYTES} bytes.")
    if not records:
        raise KemFault(f"{name} has no records in UTF-8, with count, seed, pk, sk, ct and ss.")
    return records


@dataclass
class Recognition:
    """`check` is the `kat` check of a user's code. It fills in the other fields."""

    implementation: Implementation
    sources: SourceTree
    scheme: str | None = None
    answers: str | None = None
    """The file that the code gives, if nothing confirms it."""
    expected: str | None = None
    """The known set that the code must be."""

    def check(self, kem: Kem, records: list[kat.Record]) -> Check:
        own, sizes = self.implementation, self.implementation.parameters.sizes
        evidence = self._recognise(records)
        if self.expected and self.expected != self.scheme:
            raise KemFault(self._surprise(known_sets()[self.expected], records))
        kat.check_decapsulation(kem, records)

        # All that came with the code must agree too.
        if declared := own.parameters.kat:
            evidence.append(kat.check_digest(declared, records, own.kat_fingerprints))
        first = "".join(kat.render("", records[:1]).splitlines(keepends=True)[2:8])
        if own.first_answer == hashlib.sha256(first.encode()).hexdigest():
            evidence.append("Count 0 has the nistkat-sha256 of META.yml.")
        evidence, notes = list(filter(None, [*evidence, self._check_files(kem, records)])), []

        alike = [known for known in known_sets().values() if known.parameters.sizes == sizes]
        if CHANGED_SET in own.parameters.defines and not evidence:
            notes = ["This is a changed set, so there are no known answers to hold it to."]
        elif alike and not self.scheme:
            notes = [_unlike(alike, records), "So it is another scheme, or it has a fault."]
        if not evidence and len(records) >= kat.COUNTS:
            self.answers = kat.render(own.name, records)
            notes = notes or ["This is no scheme that kembench knows."]
            if own.answer_files:
                notes.append("No .rsp file of the code has these sizes.")
            if own.first_answer:  # that is no fault: PQClean's HQC has answers of another generator
                notes.append("Count 0 does not have the nistkat-sha256 of META.yml.")
            notes.append(f"To hold it to today's answers, put {ANSWERS_FILE} into its folder.")
        detail = " ".join(evidence + notes)
        detail = detail or f"Nothing says what its first {len(records)} counts must be."
        return Check(name="kat", status="passed" if evidence else "skipped", detail=detail)

    def false_claim(self, records: list[kat.Record]) -> str | None:
        """Refute code that has a known set's name and sizes, and none of its answers."""
        own = self.implementation.parameters
        if self.scheme or own.kat or CHANGED_SET in own.defines or not records:
            return None
        name = self.implementation.own_name if own.scheme == "unknown" else own.scheme
        for known in known_sets().values():
            names = map(_letters, (known.set_name, known.parameters.scheme))
            if known.parameters.sizes == own.sizes and _letters(name) in names:
                return (
                    f"It calls itself {name}, and gives none of that scheme's answers. "
                    f"{_unlike([known], records)} If it is meant to be another scheme or edition, "
                    "give that name as `scheme` in an impl.toml."
                )
        return None

    def _recognise(self, records: list[kat.Record]) -> list[str]:
        """Adopt a set of which any whole count matches, since no other scheme could give one."""
        own = self.implementation.parameters
        for known in known_sets().values():
            its, fingerprints = known.parameters, known.kat_fingerprints or ""
            # FIPS 203 allows the seed (d, z) as the secret key. The fingerprints are of the
            # expanded key, so the seed is held to the random bytes.
            is_seed = (
                its.scheme == "ML-KEM"
                and own.sizes == its.sizes.model_copy(update={"secret_key": _KEY_SEED_BYTES})
                and all(one.sk == Drbg(one.seed)(_KEY_SEED_BYTES) for one in records)
            )
            if not its.kat or not (is_seed or own.sizes == its.sizes):
                continue
            if not (matches := kat.matching_counts(records, fingerprints, but="sk" * is_seed)):
                continue
            facts = {name: getattr(its, name) for name in _FACTS_OF_A_SET}
            if is_seed:
                facts |= {"kat": own.kat, "public_in_secret_key": (), "caveat": _EXPANDS}
            update: dict[str, object] = {"parameters": own.model_copy(update=facts)}
            update["rejection"] = known.rejection
            update["seed_of"] = known.set_name if is_seed else ""
            self.scheme, title = known.set_name, f"This is {_title(known)}"
            self.implementation = self.implementation.model_copy(update=update)
            faulty = f"{title} with a fault: {matches} of {len(records)} counts match."
            if is_seed and matches < len(records):
                raise KemFault(faulty)
            if is_seed:
                title += " with a seed for its secret key"
            else:
                try:
                    kat.check_digest(its.kat, records, fingerprints)
                except KemFault as fault:
                    raise KemFault(f"{faulty} {fault}") from None
            which = "all" if len(records) >= kat.COUNTS else "the first"
            return [f"{title}: {which} {len(records)} counts match."]
        return []

    def _surprise(self, expected: Implementation, records: list[kat.Record]) -> str:
        own, its = self.implementation.parameters.sizes, expected.parameters.sizes
        if self.scheme:
            return f"This is {_title(known_sets()[self.scheme])}, not {expected.set_name}."
        if own != its:
            return f"This is not {expected.set_name}, whose sizes are {its}. It has {own}."
        return f"This is not {expected.set_name}. {_unlike([expected], records)}"

    def _check_files(self, kem: Kem, records: list[kat.Record]) -> str:
        """Check the code against its .rsp files.

        A package may have files for several schemes of these sizes. One match is enough.
        """
        by_seed = {record.seed: record for record in records}
        complaints: list[tuple[tuple[int, int], str]] = []

        def difference(expected: kat.Record) -> tuple[int, int] | None:
            own = by_seed.get(expected.seed) or kat.answer(kem, expected.count, expected.seed)
            if self.implementation.variant.seed and own.pk != expected.pk:
                # The code's own generator gets the seed itself. Zeros then let its stream go on.
                pk, sk = kem.keygen(lambda length: expected.seed[:length].ljust(length, b"\0"))
                own = kat.Record(expected.count, expected.seed, pk, sk, *kem.encaps(pk, bytes))
            fields = enumerate(kat.OUTPUT_FIELDS)
            unlike = (at for at, field in fields if getattr(own, field) != getattr(expected, field))
            return next(((expected.count, at) for at in unlike), None)

        sizes = list(self.implementation.parameters.sizes.model_dump().values())
        for name in self.implementation.answer_files:
            try:
                given = parse_answers(name, self.sources.files[name])
            except KemFault as fault:
                complaints.append(((-1, 0), str(fault)))
                continue
            if [len(getattr(given[0], field)) for field in kat.OUTPUT_FIELDS] == sizes:
                tried = given[: len(records)]
                if not (at := next(filter(None, map(difference, tried)), None)):
                    which = "All" if tried == given else "The first"
                    return f"{which} {len(tried)} counts of {name} match."
                where = f"count {at[0]}, field {kat.OUTPUT_FIELDS[at[1]]}"
                complaints.append((at, f"First difference from {name}: {where}."))
        if complaints:  # that of the file which agrees for longest
            raise KemFault(max(complaints)[1])
        return ""


def _letters(name: str) -> str:
    return re.sub(r"[^a-z0-9]", "", name.lower())


def _title(known: Implementation) -> str:
    edition = {"kyber": " (Kyber, round 3)", "ml-kem/draft": " (the draft of FIPS 203)"}
    return known.set_name + edition.get(known.family, "")


def _unlike(alike: list[Implementation], records: list[kat.Record]) -> str:
    """Say where the answers part from those of the nearest set that has the same sizes."""

    def agreement(known: Implementation) -> int:
        _, field = kat.first_difference(records, known.kat_fingerprints or "") or (0, "pk")
        return kat.OUTPUT_FIELDS.index(field)

    nearest = max(sorted(alike, key=lambda known: known.family == "kyber"), key=agreement)
    found = kat.first_difference(records, nearest.kat_fingerprints or "")
    where = f", from count {found[0]}, field {found[1]}" if found else ""
    return f"It has the sizes of {nearest.set_name} but different answers{where}."
