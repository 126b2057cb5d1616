"""The parameters that each variant of AKCN-MLWE takes. Only the schedules depend on them."""

import akcn_schedule_tables as schedules
from limits import need


def files_for(
    variant: str, k: int, q: int, eta: int, dt: int, du: int, dv: int, nearest: int
) -> dict[str, str]:
    need(q == 7681, "no other prime with an eight-layer NTT fits its 16-bit arithmetic")
    need(dt == du, "it compresses the public key and u alike, so dt must equal du")
    most_bits, most_eta = {"ref": (12, 8), "m4": (11, 7)}.get(variant, (10, 2))
    need(max(du, dv) <= most_bits, f"its compression is exact only up to {most_bits} bits")
    need(variant == "ref" or not nearest, "it expands only as the reference program does")
    if variant.startswith("avx"):
        need(eta == 2, "its sampler is for eta = 2 only")
        need(k <= 4, "the sum of over four products would not fit in 16 bits")
    need(eta <= most_eta, f"its sampler takes an eta of at most {most_eta}")
    return schedules.files(schedules.Set(k, du, dv)) if variant.startswith("avx") else {}
