"""Finds a KEM's three calls and four sizes among names, by how the names end.

A server reads strangers' files with this, so each pattern is bounded and takes linear time.
A parser such as tree-sitter takes quadratic time over brackets that are not closed.
"""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable
from itertools import takewhile

Calls = tuple[str, ...]

SIZE_MACROS = tuple(f"CRYPTO_{kind}BYTES" for kind in ("PUBLICKEY", "SECRETKEY", "CIPHERTEXT", ""))
ARGUMENTS = ("(pk, sk)", "(ct, ss, pk)", "(ss, ct, sk)")
"""Those of the three calls, in NIST's order."""

# A verb, with a stem before it and perhaps a parameter set after it, as in kem_enc_Toy640.
_CALL = re.compile(
    r"(?P<stem>\w*?)(?:(key_?pair|key_?gen|gen_?keys?)|(enc(?:aps?|apsulate)?)"
    r"|(dec(?:aps?|apsulate)?))(?P<set>(?:_\w*\d\w*)?)",
    re.IGNORECASE,
)
_OF_ANOTHER_KIND = re.compile(r"cpa|pke|derand|sign|internal", re.IGNORECASE)
_SIGNATURE = re.compile(
    r"(?:\b(?:int|void|fn|[A-Z_]{2,40}STATUS|\w{1,40}_t)\s{1,40})(\w{1,200})\s?\(([^(){};]{0,400})\)"
)
_DEFINITION = re.compile(
    r"\b(?:(void)|\w{1,40})\s{1,40}(\w{1,200})\s?\([^(){};]{0,400}\)\s{0,40}\{"
    r"|\bfn\s(\w{1,200})\s?\([^(){};]{0,400}\)\s{0,40}(\{|->)"
)
_MACRO = re.compile(r"^[ \t]*#[ \t]*define[ \t]+(\w{1,200})[ \t]", re.MULTILINE)
_RUST_CONSTANT = re.compile(r"\b(?:const|static)\s(\w{1,200}):\s?\w{1,10}\s?=\s?([\d_]{1,12});")
_SIZE_ENDINGS = tuple(
    re.compile(rf"(\w*?)(?:(?:{words})_?(?:BYTES|SIZE|LEN|LENGTH)|LENGTH_(?:{words}))", re.I)
    for words in (
        "PUBLIC_?KEY|PK|EK",
        "(?<!SHARED)(?<!SHARED_)SECRET_?KEY|PRIVATE_?KEY|SK|DK",
        "CIPHER_?TEXT|CT",
        "SHARED_?(?:SECRETE?|KEY)|SS",
    )
)


def _call_of(name: str) -> tuple[tuple[str, str], int] | None:
    """Give what a call shares with the other two, and which of the three it is."""
    found = None if _OF_ANOTHER_KIND.search(name) else _CALL.fullmatch(name[:200])
    return found and ((found["stem"], found["set"]), next(i for i in range(3) if found[i + 2]))


def find_calls(names: Iterable[str]) -> list[Calls]:
    """Give each three names that differ only in their verb. Those that say `kem` hide the rest."""
    groups: dict[tuple[str, str], dict[int, str]] = defaultdict(dict)
    for name in names:
        if call := _call_of(name):
            groups[call[0]].setdefault(call[1], name)
    whole = [tuple(group[i] for i in range(3)) for group in groups.values() if len(group) == 3]
    return [calls for calls in whole if "kem" in calls[0].lower()] or whole


def _without_lengths(text: str) -> str:
    """Make Rust's `[u8; 32]` look like no end of a statement."""
    return re.sub(r";[ \w:*+]{1,80}\]", "]", text)


def declared_calls(text: str) -> list[Calls]:
    """Find the calls that C or Rust declares or defines with the right number of arguments."""
    return find_calls(
        name
        for name, arguments in _SIGNATURE.findall(_without_lengths(text))
        if (call := _call_of(name))
        and arguments.strip(", \r\n").count(",") == ARGUMENTS[call[1]].count(",")
    )


def returns_nothing(symbol: str, texts: Iterable[str]) -> bool:
    """Say whether every definition of a call is `void`. A macro may have lengthened its name."""
    call, verdicts = _call_of(symbol), []
    for text in texts:
        for void, name, rust_name, after in _DEFINITION.findall(_without_lengths(text)):
            name = name or rust_name
            other = _call_of(name) if name in symbol else None
            if name == symbol or (call and other and call[1] == other[1]):
                verdicts.append(bool(void) or after == "{")
    return bool(verdicts) and all(verdicts)


def defined_numbers(text: str) -> dict[str, str]:
    """Give each macro of C, and each literal constant of Rust, with an expression for it in C."""
    constants = {name: value.replace("_", "") for name, value in _RUST_CONSTANT.findall(text)}
    return {name: name for name in _MACRO.findall(text)} | constants


def find_sizes(names: Collection[str], call: str) -> tuple[str, ...] | None:
    """Choose the names of the sizes. Of several sets, that whose stem is most like the call's."""
    stems = [
        {found[1]: name for name in names if (found := ending.fullmatch(name))}
        for ending in _SIZE_ENDINGS
    ]

    def likeness(stem: str) -> tuple[bool, int, bool]:
        shared = sum(takewhile(bool, map(str.__eq__, stem.lower(), call.lower())))
        return not _OF_ANOTHER_KIND.search(stem), shared, "kem" in stem.lower()

    def size(kind: int, stem: str) -> str | None:
        """Take the name with this stem, with or without a KEM_ at its end."""
        bare = re.sub("(?i)kem_$", "", stem)
        found = [stems[kind].get(one) for one in (f"{bare}KEM_", stem, bare)]
        if kind == 3:
            found += [name for name in (f"{stem}BYTES", SIZE_MACROS[3]) if name in names]
        return next(filter(None, found), None)

    for stem in sorted(stems[0], key=likeness, reverse=True):
        pk, sk, ct, ss = (size(kind, stem) for kind in range(4))
        if pk and sk and ct and ss:
            return pk, sk, ct, ss
    return None
