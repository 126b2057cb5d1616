"""Small faults in C code, found by pattern and drawn at random."""

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from itertools import product
from random import Random

_SWAPS = {"+": "-", "-": "+", "<<": ">>", ">>": "<<", "|": "&", "^": "|", "&&": "||", "||": "&&"}
_SWAPS |= {"|=": "=", "^=": "|=", "+=": "-=", "-=": "+=", "*": "+", "==": "!=", "!=": "=="}
_OPERATOR = "|".join(map(re.escape, _SWAPS))
_OPERAND = r"\w+\b(?![\[(.-])"


def _without_lowest_bit(old: str) -> str:
    return f"({old} & ({old} - 1))"


KINDS: dict[str, dict[str, Callable[[str], str]]] = {
    "operator": {rf"(?<= )(?:{_OPERATOR})(?= )": _SWAPS.__getitem__},
    "constant": {
        r"(?<![\w\[])\d+(?=u?\b)|\bQ\b": lambda old: (
            f"({old} + 1)" if old == "Q" else str(int(old) + 1)
        )
    },
    "bound": {
        r"(?<= )<(?= )": lambda _: "<=",
        r"(?<= < )\w+(?=;| &&)": lambda old: f"{old} - 1",
        r"(?<=\b[a-z] = )0(?=; )": lambda _: "1",
    },
    "length": {
        r"(?:\b[A-Z_]+_BYTES|sizeof [\w.>*-]+|(?<=, )length)(?=[,)])": lambda old: f"{old} - 1"
    },
    "mask": {
        rf"(?<= & ){_OPERAND}|\b(?:mask|rejected)(?=\);)|\b0x\w+": _without_lowest_bit,
        r"(?<= )&(?= )": lambda _: "& ~1 &",
    },
}
LEAK = "leak"
_NOT_CODE = re.compile(
    r"/\*.*?\*/|^[ \t]*(?:#|ASSERT|_Static)(?:\\\n|[^\n])*|\"[^\n]*\"", re.S | re.M
)
_FUNCTION = re.compile(r"^(?=\w)[^(\n]*?\b(\w+)\(", re.M)


@dataclass(frozen=True)
class Mutant:
    kind: str
    file: str
    function: str
    before: str
    """The line as it was, and `after` is the same with the fault."""
    after: str
    text: str
    """The whole file with the fault."""

    def __str__(self) -> str:
        return f"{self.file}, {self.function}: {self.after}"


def _every(kind: str, files: Mapping[str, str]) -> Iterator[Mutant]:
    for file, text in sorted(files.items()):
        code = _NOT_CODE.sub(lambda match: re.sub(r"[^\n]", " ", match[0]), text)
        for pattern, change in KINDS[kind].items():
            for match in re.finditer(pattern, code):
                changed = text[: match.start()] + change(match[0]) + text[match.end() :]
                line = text.count("\n", 0, match.start())
                before, after = (one.split("\n")[line].strip() for one in (text, changed))
                function = ["", *_FUNCTION.findall(code, 0, match.end())][-1]
                yield Mutant(kind, file, function, before, after, changed)


def mutants(kind: str, files: Mapping[str, str], seed: int) -> list[Mutant]:
    """Give every fault of one kind, in a random order."""
    found = list(_every(kind, files))
    Random(seed).shuffle(found)
    return found


_LEAKS = {
    "a branch": "if (S[0] & 1) __asm__ volatile(NOPS);",
    "a rare branch": "if (S[1] + 256 * S[2] == 1000) __asm__ volatile(NOPS);",
    "a loop": "for (int n = S[3] & 3; n > 0; n--) __asm__ volatile(NOPS);",
    "an index": "{ static const volatile uint8_t table[256] = {1}; (void)table[S[4]]; }",
    "a division": '__asm__ volatile("" : : "r"(3329 / (S[5] + 1)));',
    "an early exit": "for (int n = 0; n < 16 && S[n] == 7; n++) __asm__ volatile(NOPS);",
}
_SECRETS = {
    ("common/entry.h", "draw", "out"): "randombytes(out, length)",
    ("common/entry.c", "crypto_kem_enc", "ss"): "kem_encapsulate(ct, ss, pk, NULL)",
    ("common/entry.c", "crypto_kem_dec", "ss"): "kem_decapsulate(ss, ct, sk)",
}
"""By file, function and variable, the call after which that variable is a secret."""


def leaks(files: Mapping[str, str], seed: int) -> list[Mutant]:
    """Give every kind of leak of every secret. They change no output."""
    found = []
    for ((file, function, secret), call), (kind, leak) in product(_SECRETS.items(), _LEAKS.items()):
        code = leak.replace("NOPS", '"nop; nop; nop; nop; nop; nop"').replace("S[", f"{secret}[")
        assert call in files[file], call
        text = files[file].replace(call, f"({{ const int code = {call}; {code} code; }})", 1)
        found.append(Mutant(LEAK, file, function, call, f"{kind} on {secret}", text))
    Random(seed).shuffle(found)
    return found
