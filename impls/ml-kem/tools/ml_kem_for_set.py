"""The parameters that each variant of ML-KEM and Kyber takes, and the tables for them."""

import ml_kem_schedule_tables as schedules
from limits import need
from ml_kem_tables import Q, files


def files_for(
    variant: str, k: int, q: int, eta1: int, eta2: int, du: int, dv: int
) -> dict[str, str]:
    need(q < 1 << 13, "its 16-bit arithmetic needs a q below 8192")
    need(max(eta1, eta2) <= 8, "its sampler takes an eta of at most 8")
    if variant != "ref":
        need(q == Q, f"its lazy reductions and its sampler are for q = {Q} only")
        need(max(du, dv) <= 11, "its compression is exact only up to 11 bits")
    if variant.startswith("avx"):
        need(k <= 4, "the sum of over four products would pass the inverse NTT's input bound")
        need(2 <= eta2 <= eta1 <= 3, "its samplers are for an eta of 2 or 3, with eta2 <= eta1")
        return files(q) | schedules.files([schedules.Set(k, eta1, eta2, du, dv)])
    if variant.startswith("m4"):
        need(max(eta1, eta2) <= 7, "its sampler takes an eta of at most 7")
    return files(q)
