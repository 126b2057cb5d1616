"""Assembles an operation of the KEM core from a program that reads as if it ran in order.

Each call adds instructions to the sponge, the reader or the writer, and works out what they must
wait for. A unit keeps its own order, so the order of the calls decides what can overlap.
The erasers' programs follow from the last use of each word and vector.
"""

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import accumulate
from math import inf

from eraser_assembler import Eraser, everything, of_vectors
from microcode import Instruction, hex_file, program_file
from vector_assembler import LANES, LENGTH, REGISTERS, ROWS, Arithmetic, Vector

WORD = 8
MAILBOX_VECTORS = 64
WHOLE = 16
"""The width of beats that are words."""

SHA3_256, SHA3_512, SHAKE128, SHAKE256 = (17, 0x06), (9, 0x06), (21, 0x1F), (17, 0x1F)
"""The rate in words, and the first byte of the padding."""


@dataclass(frozen=True)
class Span:
    """Bytes of the memory."""

    start: int
    length: int

    def __getitem__(self, part: slice) -> "Span":
        first, end, _ = part.indices(self.length)
        return Span(self.start + first, end - first)

    def __add__(self, following: "Span") -> "Span":
        if following.start != self.start + self.length:
            raise ValueError(f"{following} does not follow {self}")
        return Span(self.start, self.length + following.length)

    def split(self, count: int) -> list["Span"]:
        size = self.length // count
        return [self[at * size : (at + 1) * size] for at in range(count)]

    @property
    def words(self) -> range:
        return range(self.start // WORD, -(-(self.start + self.length) // WORD))

    @property
    def whole_words(self) -> int:
        if self.start % WORD or self.length % WORD:
            raise ValueError(f"{self} is not made of whole words")
        return self.length // WORD

    @property
    def first_word(self) -> int:
        if self.start % WORD:
            raise ValueError(f"{self} cannot be read, since it starts within a word")
        return self.start // WORD


SPONGE = Span(-1, 0)
"""As a source, it stands for the next output of the hashes."""


@dataclass
class _Output:
    inputs: list[int]
    length: int


@dataclass(frozen=True)
class _Arrival:
    """When a word of the memory is complete, by the writer's count of words."""

    count: int
    first: int
    """Once this word is there, nothing can hold up those that lead to `count`."""
    cycles_apart: float = inf

    def awaited(self, cycles_early: int) -> int:
        return max(self.first, self.count - int(cycles_early / self.cycles_apart))


@dataclass
class Operation:
    arithmetic: Arithmetic
    vectors: int
    """Those of one polynomial."""
    memory_words: int
    hashes: list[Instruction] = field(default_factory=list)
    reads: list[Instruction] = field(default_factory=list)
    writes: list[Instruction] = field(default_factory=list)
    _reserved: int = 0
    _absorbed: int = 0
    _fetched: int = 0
    _written: int = 0
    _judged: int = 0
    """The count of written words after which no write can refuse the input."""
    _arrivals: dict[int, _Arrival] = field(default_factory=dict)
    _needed: dict[int, int] = field(default_factory=dict)
    """For each word, how many reads must have ended before it can change."""
    _reads_ended: int = 0
    """Those that the writer has waited for, directly or through the arithmetic unit."""
    _outputs: deque[_Output] = field(default_factory=deque)
    _loads: list[tuple[list[Vector], int]] = field(default_factory=list)
    """Each polynomial of the inbox, and the number of its read."""
    _stores: list[tuple[int, range]] = field(default_factory=list)
    """The instructions that each waits for, and the numbers of its words."""
    _memory: Eraser = field(default_factory=Eraser)

    def reserve(self, *lengths: int) -> list[Span]:
        """Give spans of zeros that follow one another, from the start of a word."""
        starts = list(accumulate(lengths, initial=self._reserved))
        self._reserved = -(-starts[-1] // WORD) * WORD
        if self._reserved > self.memory_words * WORD:
            raise ValueError(f"{self._reserved} bytes do not fit in the memory")
        return list(map(Span, starts, lengths))

    def receive(self, target: Span, source: str = "FromInput") -> None:
        """Take words from a stream. Each can be read as soon as it is there."""
        self._write({"source": source, "width": WHOLE, "beats": target.whole_words}, target)

    def draw(self, target: Span) -> None:
        self.receive(target, "FromRandom")

    def send(self, source: Span, length: int = 0) -> None:
        """Give out a part of the result. Only the sponge needs a length."""
        beats = length // WORD or source.whole_words
        self._read({"sink": "ToOutput", "width": WHOLE, "beats": beats}, source, beats * WORD)
        self._hold_latest_read(self._judged)

    def finish(self, source: Span) -> None:
        """Give out the last part of the result, which ends the operation."""
        self.send(source)
        self.reads[-1]["sink"] = "ToLastOutput"

    def retry_if_rejected(self) -> None:
        """Start again if that flag is set. The result must come from later writes."""
        self.writes.append({"source": "FromNowhere"})

    def hash(
        self, function: tuple[int, int], *parts: Span, suffix: bytes = b"", length: int = 0
    ) -> None:
        """Hash the parts, each as soon as it can. No length means a uniform polynomial."""
        rate, padding = function
        for part in parts:
            fields: Instruction = {"address": part.first_word, "words": part.length // WORD}
            self.hashes.append(fields | {"rate": rate, "after": self._awaited(part)})
            self._memory.keep(part.words, "Absorbed", self._absorbed + 1, trails=True)
            self._absorbed += len(part.words)
        spare = parts[-1].length % WORD
        ending = int.from_bytes(bytes(spare) + suffix + bytes([padding]), "little")
        self.hashes[-1] |= {"finish": 1, "partial": spare > 0, "suffix": ending}
        self.hashes[-1]["squeeze"] = length // WORD
        self._outputs.append(_Output([word for part in parts for word in part.words], length))

    def copy(self, source: Span, target: Span, flag: str = "NoFlag") -> None:
        """XOR whole words into the memory at any byte, and one more byte if the target has it."""
        words, spare = divmod(target.length, WORD)
        if spare > 1 or (spare and target.start % WORD):
            raise ValueError(f"{target} cannot be copied to")
        fields: Instruction = {"width": WHOLE, "beats": words + spare}
        self._read(fields | {"sink": "ToWriter"}, source, target.length)
        self._reads_ended = len(self.reads)
        self._write(fields | {"source": "FromReader", "flag": flag, "partial": spare}, target)

    def load(self, source: Span, width: int, convert: str) -> list[Vector]:
        """Bring a polynomial to the inbox, in place of the oldest one once that is full."""
        slots = MAILBOX_VECTORS // self.vectors
        beats = self.vectors * LENGTH // (8 if convert == "Encode" else 4)
        fields: Instruction = {"sink": "ToInbox", "convert": convert, "width": width}
        self._read(fields | {"beats": beats}, source, beats * width // 2)
        if len(self._loads) >= slots:
            self._replace(self._loads[-slots][0])
        first, arrival = len(self._loads) % slots * self.vectors, len(self._loads) + 1
        polynomial = [Vector("Inbox", first + at, arrival) for at in range(self.vectors)]
        self._loads.append((polynomial, len(self.reads)))
        return polynomial

    def store(
        self,
        polynomial: Sequence[Vector],
        target: Span,
        width: int,
        convert: str,
        flag: str = "NoFlag",
    ) -> None:
        first = len(self._stores) * self.vectors
        expected = [("Outbox", first + at) for at in range(self.vectors)]
        if [(vector.place, vector.index) for vector in polynomial] != expected:
            raise ValueError("Polynomials must be stored in the order of the outbox")
        after, beats = polynomial[-1].last_use, self.vectors * LENGTH // 4
        word = self._written + 1
        self._stores.append((after, range(word, word + len(target.words))))
        if loads := self.arithmetic.loads_before(after):
            self._reads_ended = max(self._reads_ended, self._loads[loads - 1][1])
        fields: Instruction = {"source": "FromOutbox", "convert": convert, "flag": flag}
        fields |= {"width": width, "beats": beats, "after": after}
        self._write(fields, target, cycles_apart=beats * WORD / target.length)

    def assembled(self) -> dict[str, list[Instruction]]:
        """Give the program of each unit and each eraser."""
        if self._outputs or any(not one.last_use for loaded, _ in self._loads for one in loaded):
            raise ValueError("A hash's output or a loaded vector is never used, nor ever erased")
        arithmetic = self.arithmetic.assembled()
        erasers = {
            "memory": self._memory,
            "inbox": of_vectors(self.arithmetic.last_uses("Inbox"), len(arithmetic)),
            "registers": of_vectors(self.arithmetic.last_uses("Register"), len(arithmetic)),
            "outbox": self._outbox_eraser(),
        }
        units = {"sponge": self.hashes, "reader": self.reads, "writer": self.writes}
        erasures = {f"erase-{ram}": eraser.assembled() for ram, eraser in erasers.items()}
        return units | {"arithmetic": arithmetic} | erasures

    def _outbox_eraser(self) -> Eraser:
        """Erase each polynomial once it is stored, and the last one's first half before that."""
        eraser, rows = Eraser(), ROWS * self.vectors
        for number, (_, words) in enumerate(self._stores):
            own = range(number * rows, (number + 1) * rows)
            early = [row for row in own if row % ROWS < ROWS // 2 and words is self._stores[-1][1]]
            eraser.keep(early, "Written", words[len(words) // 2])
            eraser.keep([row for row in own if row not in early], "Written", words[-1])
        return eraser

    def _replace(self, polynomial: Sequence[Vector]) -> None:
        """Make the latest read wait for a store that follows the last use of a polynomial."""
        last_use = max(vector.last_use for vector in polynomial)
        words = [numbers[0] for after, numbers in self._stores if after >= last_use]
        if not words:
            raise ValueError("The inbox is full, and no store shows that its oldest is done with")
        self._hold_latest_read(words[0])
        for vector in polynomial:
            vector.last_use = -1

    def _hold_latest_read(self, count: int) -> None:
        self.reads[-1]["after"] = max(count, int(self.reads[-1].get("after", 0)))

    def _awaited(self, span: Span) -> int:
        """Give the count at which a unit can start on a span, at a word in a cycle or slower."""
        return max(self._arrivals[word].awaited(at) for at, word in enumerate(span.words))

    def _read(self, fields: Instruction, source: Span, length: int) -> None:
        if source is SPONGE:
            output = self._outputs[0]
            words, output.inputs = output.inputs, []
            output.length -= length
            if output.length <= 0:
                self._outputs.popleft()
            self.reads.append(fields | {"from_sponge": 1})
        else:
            span = source[:length]
            words = list(span.words)
            self.reads.append(fields | {"origin": span.first_word, "after": self._awaited(span)})
            self._memory.keep(words, "Fetched", self._fetched + 1, trails=True)
            self._fetched += -(-length // WORD)
        self._needed |= dict.fromkeys(words, len(self.reads))

    def _write(self, fields: Instruction, target: Span, cycles_apart: float = inf) -> None:
        hashed = {word for output in self._outputs for word in output.inputs}
        if any(w in hashed or self._needed.get(w, 0) > self._reads_ended for w in target.words):
            raise ValueError(f"Another unit may not have read {target} yet")
        self.writes.append(fields | {"target": target.start})
        first = self._written + 1
        for count, word in enumerate(target.words, first):
            self._arrivals[word] = _Arrival(count, first, cycles_apart)
        self._written += len(target.words)
        self._memory.forget(target.words)
        if fields.get("flag") not in ("RaiseRejected", "RaiseRefused"):  # those leave zeros
            self._memory.keep(target.words, "Written", self._written)
        if fields.get("flag") == "RaiseRefused":
            self._judged = self._written


def program_files(generator: str, stem: str, operations: Sequence[Operation]) -> dict[str, str]:
    """Give the files of a core. The operations are keygen, encaps and decaps."""
    programs = [one.assembled() for one in operations]
    units = {
        "sponge": ("hash_t", 128),
        "reader": ("read_t", 128),
        "writer": ("write_t", 128),
        "arithmetic": ("arithmetic_t", 1024),
    }
    files = {
        f"{stem}-{name}.hex": program_file(generator, struct, [one[name] for one in programs], size)
        for name, (struct, size) in units.items()
    }
    rams = {
        "erase-memory": operations[0].memory_words,
        "erase-inbox": ROWS * MAILBOX_VECTORS,
        "erase-registers": ROWS * REGISTERS,
        "erase-outbox": ROWS * MAILBOX_VECTORS,
    }
    for name, rows in rams.items():
        erasures = [*(one[name] for one in programs), everything(rows)]
        files[f"{stem}-{name}.hex"] = program_file(generator, "erase_t", erasures, 64)
    constants = operations[0].arithmetic.constants.words()
    return files | {f"{stem}-constants.hex": hex_file(generator, constants, 12 * LANES)}
