"""Writes the manifest of a folder that has only RTL: a bare design for each top module."""

import posixpath
import re

import tomli_w

from kembench_core.custom.needs import COMMENT
from kembench_core.schemes.sources import SourceTree
from kembench_core.vocabulary.fpga import is_vhdl

_BENCH = re.compile(r"(^|[/_])(tb|tests?|testbench(es)?|sim)([/_.]|$)", re.IGNORECASE)
_MODULE = re.compile(
    r"^[ \t]*+(?:\(\*[^\n]{0,200}\*\)\s*+)?module\s++(\w++)\s*+(?!;)", re.MULTILINE
)
_ENTITY = re.compile(r"^[ \t]*+entity\s++(\w++)\s++is\s++(?!end\b)", re.MULTILINE | re.IGNORECASE)
_INSTANCE = re.compile(
    r"\bmodule\s++\w++|\b(\w++)(?=\s*+#\s*+[(\d]|\s++\w++\s*+(?:\[[^\]]*+\]\s*+)?\()"
)
_VHDL_INSTANCE = re.compile(
    r":\s*+(?:entity\s++\w++\.|component\s++)?(\w++)\s*+(?:\(\w++\)\s*+)?(?:generic|port)\s++map",
    re.IGNORECASE,
)
_PACKAGE = re.compile(r"^[ \t]*+package\s++\w++\s*+;", re.MULTILINE)


def _code(name: str, content: bytes) -> str:
    text = content.decode("utf-8-sig", "replace")
    return re.sub("--.*", "", text) if is_vhdl(name) else COMMENT.sub("", text)


def rtl_manifest(tree: SourceTree) -> bytes | None:
    """A top is a module with ports that nothing instantiates. Test benches are left out."""
    names = (name for name in tree.files if is_vhdl(name) or name.endswith((".v", ".sv")))
    code = {name: _code(name, tree.files[name]) for name in names if not _BENCH.search(name)}
    declared = {n: (_ENTITY if is_vhdl(n) else _MODULE).findall(text) for n, text in code.items()}
    used = {
        word.lower()
        for name, text in code.items()
        if declared[name]
        for word in (_VHDL_INSTANCE if is_vhdl(name) else _INSTANCE).findall(text)
    }
    in_verilog = {w for n, text in code.items() if not is_vhdl(n) for w in _INSTANCE.findall(text)}
    entities = [
        one for name in filter(is_vhdl, code) for one in declared[name] if one in in_verilog
    ]
    headers = (name for name in tree.files if name.endswith((".svh", ".vh")))
    folders = sorted({posixpath.dirname(name) or "." for name in headers})
    designs = {
        top.lower().replace("_", "-").strip("-"): {
            "description": f"The module {top}",
            "top": top,
            "bare": True,
            "sources": sorted(
                (one for one in code if is_vhdl(one) == is_vhdl(name) or entities),
                key=lambda one: not _PACKAGE.search(code[one]),
            ),
            "include_dirs": folders,
            **({"vhdl_top": entities[0]} if entities and not is_vhdl(name) else {}),
        }
        for name in code
        for top in declared[name]
        if top.lower() not in used
    }
    return tomli_w.dumps({"designs": designs}).encode() if designs else None
