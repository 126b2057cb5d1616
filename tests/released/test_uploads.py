"""An upload whose description its files alone no longer give, as a release stored it."""

import subprocess
import sys
from pathlib import Path

from sqlalchemy.orm import Session

from kembench.store.tables import UploadRow
from kembench.store.uploads import store_sources
from kembench_core.schemes.catalog import Implementation
from support.database import connected
from support.firmware import needs
from support.own_code import needs_sandbox, plain, tree_of
from support.stack import environment

REFERENCE = "custom/old@8f85c6b2d94148768f38"
STORED = {
    "name": "custom/old",
    "family": "custom",
    "parameters": {
        "scheme": "unknown",
        "level": 0,
        "sizes": {"public_key": 1, "secret_key": 1, "ciphertext": 1, "shared_secret": 1},
    },
    "variant": {
        "description": "The code in toy",
        "tuning": "portable",
        "judges_tuning": True,
        "targets": ["x86"],
        "hash_backend": "theirs",
        "sources": ["toy/kem.c"],
    },
    "custom": {
        "layout": {
            "headers": ["toy/api.h"],
            "prefix": "",
            "x86_features": [],
            "supercop": False,
            "wide_random": False,
        },
        "parts": [
            {"sources": ["lib/*.c"], "include_dirs": ["lib"], "defines": {"NAME": "mix"}},
            {"sources": ["board/*.c"], "platform": "m4", "shared": True},
        ],
        "notes": {"framework": "Theirs", "subroutines": "lib"},
    },
}


def test_it_keeps_its_reference_and_is_built_as_it_was(stack, toy_root, tmp_path):
    needs_sandbox()
    needs("curl")
    files = {f"toy/{name}": text for name, text in plain().items()}
    mixing = files["toy/kem.c"].replace("  planted(sk, ct, difference);", "  mix();")
    files |= {"toy/kem.c": f"void mix(void);\n{mixing}", "lib/mix.c": "void NAME(void) {}"}
    with connected(stack.setting("DATABASE_URL")) as engine, Session(engine) as db, db.begin():
        store_sources(db, [tree := tree_of(files | {"board/a.c": "#error"})])
        db.add(UploadRow(reference=REFERENCE, implementation=STORED, source_digest=tree.digest))
    job = stack.admin.wait(stack.admin.submit(REFERENCE, checks="standard"))
    assert (job["status"], job["runs"][0]["setup"]["framework"]) == ("passed", "Theirs")

    env = environment(url=stack.url, token=stack.token, impls=toy_root)
    env |= {"PATH": f"{Path(sys.executable).parent}:{env['PATH']}", "no_proxy": "*"}
    script = " && ".join(stack.admin.json(f"/jobs/{job['id']}/recipe")["commands"]) + " -v"
    again = subprocess.run(["sh", "-c", script], cwd=tmp_path, env=env, capture_output=True)
    assert [b"Check", b"roundtrip", b"agrees"] in [s.split()[:3] for s in again.stdout.splitlines()]


def test_a_guessed_build_keeps_its_files_as_a_fallback():
    layout = STORED["custom"]["layout"] | {"prefix": "A_", "x86_features": ["avx2"]}
    custom = {"layout": layout, "guessed_build": True, "entry_points": [], "first_answer": None}
    variant = STORED["variant"] | {"build": "make"}
    code = Implementation.model_validate(STORED | {"variant": variant, "custom": custom})
    assert (code.trusted, code.parameters.known_sizes, code.variant.tuning) == (False, None, None)
    assert (code.variant.sources, code.variant.flags) == ((), ())
    assert (code.fallback.sources, code.fallback.flags) == (("toy/kem.c",), ("-mavx2",))
    assert code.fallback.calls[1] == code.variant.calls[1] == "A_crypto_kem_enc"
    assert Implementation.model_validate(code.model_dump(mode="json")) == code
