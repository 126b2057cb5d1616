"""The constants of Keccak-f[1600], derived as in FIPS 202, section 3.2."""

from c_source import header_file, list_macro

ROUNDS = 24


def round_constants() -> list[int]:
    constants = []
    register = 1
    for _ in range(ROUNDS):
        constant = 0
        for j in range(7):
            constant |= (register & 1) << (2**j - 1)
            register = (register << 1) ^ (0x171 if register & 0x80 else 0)
        constants.append(constant)
    return constants


def rho_pi() -> dict[int, tuple[int, int]]:
    """For each lane x + 5y, the lane that pi moves there and the rotation that rho gives it."""
    moves = {0: (0, 0)}
    x, y = 1, 0
    for t in range(24):
        source = x + 5 * y
        x, y = y, (2 * x + 3 * y) % 5
        moves[x + 5 * y] = (source, (t + 1) * (t + 2) // 2 % 64)
    return moves


def files() -> dict[str, str]:
    moves = rho_pi()
    planes = [
        list_macro(f"KECCAK_{name}_{y}", (moves[x + 5 * y][part] for x in range(5)))
        for part, name in enumerate(("SOURCES", "ROTATIONS"))
        for y in range(5)
    ]
    cycle: list[int] = []
    lane = 10
    for _ in range(24):
        lane, rotation = moves[lane]
        cycle += [rotation, lane]
    text = header_file(
        __file__,
        "KEMBENCH_KECCAK_CONSTANTS_H",
        f"#define KECCAK_ROUNDS {ROUNDS}",
        list_macro("KECCAK_LANES", range(25)),
        list_macro("KECCAK_ROUND_CONSTANTS", (f"0x{c:016X}" for c in round_constants())),
        "/* Rho and pi make plane y from these lanes, rotated left by these amounts. */\n"
        + "\n".join(planes),
        "/* The same moves as one cycle of (rotation, lane). Each lane replaces the last. */\n"
        + list_macro("KECCAK_PI_CYCLE", cycle),
    )
    return {"common/keccak/keccak_constants.h": text}
