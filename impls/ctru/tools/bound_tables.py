"""The bounds that bounds.py proves, as macros for the C code's contracts and assertions."""

from bounds import parameter_sets, prove
from c_source import header_file


def files() -> dict[str, str]:
    bounds, _ = prove(parameter_sets())
    macros = "\n".join(f"#define BOUND_{name} {value}" for name, value in bounds.items())
    comment = "/* The largest magnitudes, over every set and both primes. poly.h says of what. */"
    return {"ctru/bounds.h": header_file(__file__, "CTRU_BOUNDS_H", f"{comment}\n{macros}")}
