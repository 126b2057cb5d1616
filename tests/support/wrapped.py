"""The plain toy KEM inside other code, which calls it as inner_keypair, inner_enc and inner_dec."""

from pathlib import Path

from support.own_code import API, KEM

OPTIONAL = (Path(__file__).parent / "optional_calls.c").read_text()

_CALLS = {
    "keypair": ("uint8_t *pk, uint8_t *sk", "pk, sk"),
    "enc": ("uint8_t *ct, uint8_t *ss, const uint8_t *pk", "ct, ss, pk"),
    "dec": ("uint8_t *ss, const uint8_t *ct, const uint8_t *sk", "ss, ct, sk"),
}


def wrapped(code="", **after):
    """`after` has C statements by call, which run when the toy's own call has returned."""
    calls = "".join(
        f"int crypto_kem_{call}({parameters})\n"
        f"{{ int code = inner_{call}({arguments}); {after.get(call, '')}; return code; }}\n"
        for call, (parameters, arguments) in _CALLS.items()
    )
    inner = KEM.replace("int crypto_kem_", "static int inner_")
    return {"api.h": API, "kem.c": f"{inner}\n{code}\n{calls}"}


def with_optional_calls(*macros):
    files = wrapped(OPTIONAL, enc="code = -is_bad(pk)", dec="code = -is_bad(sk)")
    return files | {"api.h": "".join(f"#define {macro}\n" for macro in macros) + API}


VECTOR_INSTRUCTIONS = {  # as bytes, so that kembench guesses no flags from the source
    "AVX": ("avx", "0xC5, 0xF0, 0x57, 0xC9"),  # vxorps on xmm1
    "AVX2": ("avx2", "0xC5, 0xF5, 0xFD, 0xC9, 0xC5, 0xF8, 0x77"),  # vpaddw on ymm1, vzeroupper
    "AVX-512": ("avx512vl", "0x62, 0xF1, 0xF5, 0x08, 0x72, 0xC9, 0x01"),  # vprolq on xmm1
}
"""By kind, the CPU feature and the bytes of one such instruction."""
