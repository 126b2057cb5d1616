"""Lays out the hashes of one operation over the lanes of a vector, for hashing/steps.h.

A hash keeps its lane from its first block to its last. In each step, the search chooses how many
lanes to permute, and fills the free ones with the first hashes that can start.
"""

import heapq
import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from c_source import header_file

RATES = (72, 136, 168)
SHA3_512, SHA3_256, SHAKE256, SHAKE128 = (72, 0x06), (136, 0x06), (136, 0x1F), (168, 0x1F)
STATE_WORDS, SEED = 25, 32

LANES = 8

COSTS = {4: {1: 63, 4: 100, 8: 192}, 8: {4: 100, 8: 120}}
"""By the lanes of a vector, the time of a step with so many, between that on Zen 5 and on Ice Lake.
Against four, eight take 184 and about 200 with AVX2, and 100 and 147 with AVX-512."""

Progress = tuple[int, ...]
"""The steps that each hash has had."""

Step = dict[int, int]
"""By each busy hash, its lane."""


@dataclass(eq=False)
class Hash:
    kind: tuple[int, int]
    source: str
    """A member of the scheme's C structure `workspace`. So is the target."""
    length: int
    """Of the whole words at the source."""
    target: str
    out_length: int
    tail: bytes = b""
    needs: dict[int, Sequence["Hash"]] = field(default_factory=dict)
    """By the offset of a byte of the input, the hashes that must have ended before it is read."""
    pauses: Sequence[int] = ()
    """The offsets of the parts of the input that the caller writes, each after a stage."""
    leaves_state: bool = False

    @property
    def rate(self) -> int:
        return self.kind[0]

    @cached_property
    def absorbs(self) -> int:
        return self.length // self.rate + 1

    @cached_property
    def steps(self) -> int:
        return self.absorbs + (self.out_length - 1) // self.rate

    def of_parts(self, parts: dict[int, Sequence["Hash"]]) -> list["Hash"]:
        """Let the caller write the input in parts, each once the hashes at its offset have ended.
        Give this hash and those."""
        self.needs, self.pauses = parts, list(parts)
        return [self, *itertools.chain(*parts.values())]


def entries(
    rho: str, k: int, length: int, *, transposed: bool, after: Sequence[Hash] = ()
) -> list[Hash]:
    """The XOF of each entry of a matrix, row by row, into `entry_bytes`."""
    places = (bytes(divmod(i, k))[:: 1 if transposed else -1] for i in range(k * k))
    return [
        Hash(SHAKE128, rho, SEED, f"entry_bytes[{i}]", length, place, {0: after}, leaves_state=True)
        for i, place in enumerate(places)
    ]


def noises(target: str, digest: Hash, lengths: Sequence[int]) -> list[Hash]:
    """The PRF for each nonce, keyed with the second half of a digest."""
    seed = f"{digest.target}[{SEED}]"
    return [
        Hash(SHAKE256, seed, SEED, f"{target}[{nonce}]", length, bytes([nonce]), {0: [digest]})
        for nonce, length in enumerate(lengths)
    ]


def _moves(
    hashes: Sequence[Hash], needs: list[dict[int, list[int]]], now: Progress, last: Step
) -> Iterator[tuple[int, Step]]:
    """Give each possible next step, with its width."""
    ended = {i for i, done in enumerate(now) if done == hashes[i].steps}
    running, ready = {}, []
    for i, done in enumerate(now):
        if i not in ended:
            may_go = ended.issuperset(needs[i].get(done, ()))
            if done and not may_go:
                return  # it began too early, and cannot wait in its lane
            if done:
                running[i] = last[i]
            elif may_go:
                ready.append(i)
    sure = [i for i in ready if all(map(ended.issuperset, needs[i].values()))]
    for starting in (ready, sure):
        if len(running) <= 1 and (alone := running or dict.fromkeys(starting[:1], 0)):
            yield 1, alone
        for width in (LANES // 2, LANES):
            free = [lane for lane in range(width) if lane not in running.values()]
            longest_first = sorted(starting[: len(free)], key=lambda i: -hashes[i].steps)
            step = running | dict(zip(longest_first, free, strict=False))
            if step and max(step.values()) < width:
                yield width, step


def search(hashes: Sequence[Hash], costs: dict[int, int]) -> list[Step]:
    """Find the fastest of those schedules, by A*."""
    needs: list[dict[int, list[int]]] = [{} for _ in hashes]
    for one, by_block in zip(hashes, needs, strict=True):
        for offset, others in one.needs.items():
            by_block.setdefault(offset // one.rate, []).extend(map(hashes.index, others))
    lengths = tuple(one.steps for one in hashes)
    cheapest, per_lane = min(costs.values()), costs[LANES] / LANES
    queue: list[tuple[float, int, int, Progress, list[Step]]] = [
        (0, 0, 0, (0,) * len(hashes), [{}])
    ]
    seen, order = set(), itertools.count()
    while True:
        _, minus_spent, _, now, steps = heapq.heappop(queue)
        if now == lengths:
            return steps[1:]
        state = (now, frozenset(i for i, lane in steps[-1].items() if lane >= LANES // 2))
        if state in seen:
            continue
        seen.add(state)
        for width, step in _moves(hashes, needs, now, steps[-1]):
            if width in costs:
                spent = costs[width] - minus_spent
                then = tuple(done + (i in step) for i, done in enumerate(now))
                left = [length - done for length, done in zip(lengths, then, strict=True)]
                least = spent + max(cheapest * max(left), per_lane * sum(left))
                heapq.heappush(queue, (least, -spent, next(order), then, [*steps, step]))


def _step(blocks: dict[int, tuple[Hash, int]]) -> str:
    """Write a hash_step from each lane's hash and the number of its block."""
    lanes, busy, kept, absorbing, ending, out_words = [], 0, 0, 0, [0, 0, 0], 0
    for lane, (one, block) in sorted(blocks.items()):
        fields, bit = [], 1 << lane
        busy, kept = busy | bit, kept | bit * (block > 0)
        if block < one.absorbs:
            absorbing |= bit
            words = min(one.rate, one.length - block * one.rate) // 8
            fields += [f".in = AT({one.source}, {block * one.rate})", f".words = {words}"]
        if block == one.absorbs - 1:
            ending[RATES.index(one.rate)] |= bit
            fields.append(f".tail = {{{', '.join(map(str, [*one.tail, one.kind[1]]))}}}")
        if (given := (block + 1 - one.absorbs) * one.rate) >= 0:
            fields.append(f".out = AT({one.target}, {given})")
            is_state = one.leaves_state and block == one.steps - 1
            words = STATE_WORDS if is_state else min(one.rate, one.out_length - given) // 8
            out_words = max(out_words, words)
        lanes.append(f"    [{lane}] = {{{', '.join(fields)}}},")
    sets = f"0x{busy:02X}, 0x{kept:02X}, 0x{absorbing:02X}, {{{', '.join(map(str, ending))}}}"
    return "\n".join(["  {{", *lanes, f"  }}, {sets}, {out_words}, 0}},"])


def _schedule(name: str, hashes: Sequence[Hash], lanes: int) -> str:
    """For vectors of so many lanes, write NAME_steps and NAME_stages."""
    grid = search(hashes, COSTS[lanes])
    starts = [next(t for t, busy in enumerate(grid) if i in busy) for i in range(len(hashes))]
    steps = (
        _step({lane: (hashes[i], step - starts[i]) for i, lane in busy.items()})
        for step, busy in enumerate(grid)
    )
    pauses = sorted(starts[i] + at // one.rate for i, one in enumerate(hashes) for at in one.pauses)
    stages = ", ".join(map(str, [0, *pauses, len(grid)]))
    return "\n".join(
        [
            f"/* Busy lanes: {' '.join(str(len(busy)) for busy in grid)} */",
            f"static const hash_step {name}_steps[] = {{",
            *steps,
            "};",
            f"static const uint8_t {name}_stages[] = {{{stages}}};",
        ]
    )


def schedules_file(
    generator: str, sets: Sequence[tuple[dict[str, int], dict[str, list[Hash]]]]
) -> str:
    """Write a header from each set's macros, in lower case, and the hashes of its operations."""
    paragraphs: list[str] = []
    for (macros, operations), lanes in itertools.product(sets, COSTS):
        tests = (
            f"{name.upper()} == {n}" for name, n in ({"hash_vector_lanes": lanes} | macros).items()
        )
        paragraphs.append(f"#{'elif' if paragraphs else 'if'} {' && '.join(tests)}")
        paragraphs += [_schedule(name, hashes, lanes) for name, hashes in operations.items()]
    return header_file(
        generator,
        "KEMBENCH_SCHEDULES_H",
        "#define AT(member, offset) (offsetof(workspace, member) + offset)",
        *paragraphs,
        "#else",
        '#error "there is no schedule for these parameters: use kembench init --with"',
        "#endif",
    )
