"""The check `memory`: a second build with ASan and UBSan, and guard pages around its buffers."""

import re
from collections.abc import Container
from dataclasses import replace
from itertools import chain
from os.path import normpath

from kembench_core.vocabulary.checks import skipped
from kembench_core.vocabulary.results import Check, Finding
from kembench_core.vocabulary.toolchain import Toolchain
from kembench_worker.build.pipeline import build_object
from kembench_worker.build.spec import BuildError, BuildSpec
from kembench_worker.sandbox.process import tool_version
from kembench_x86.build import FINISHED, PROGRAM, driver

# gcc comes with its run-time libraries, and clang does not.
_COMPILER = "gcc"
_OF_BOTH = (
    r"-[DUm]|-std=|-f(no-)?(wrapv|common|strict-aliasing|(un)?signed-char|short-|ms-ext|pack)"
)
"""Those of clang's flags that gcc has too, and that change what the code means."""
_SANITIZERS = ("-fsanitize=address,undefined", "-fno-sanitize-recover=all")
_ENVIRONMENT = {"ASAN_OPTIONS": "detect_leaks=0", "UBSAN_OPTIONS": "print_stacktrace=1"}
_UNDEFINED = re.compile(r"runtime error: (.*)")
_ADDRESS = re.compile(r"ERROR: AddressSanitizer: ([\w-]+)(?: on (?:unknown )?address (0x\w+))?")
_STACK = re.compile(r"^ +#0 .*(?:\n +#.*)*", re.MULTILINE)
_FRAME = re.compile(r"^ +#\d+ 0x\w+ in (.+?) (\S+:\d+|\(\S*driver\+\S+)", re.MULTILINE)
_BUFFER = re.compile(r"^kembench: (0x\w+) (\d+) (.+)", re.MULTILINE)
_LOST = re.compile(r"^kembench: never freed (\d{1,18})", re.MULTILINE)
_PAGE = 4096


def check_memory(spec: BuildSpec, seed: int, offset: int = 0) -> Check:
    """Give the sanitizers' part of the verdict. An `offset` of 1 puts buffers at odd addresses."""
    if not tool_version(_COMPILER):
        return skipped("memory", "It needs gcc: apt install gcc.")
    # The job's flags may change the program. Only the optimiser is turned down.
    known = _OF_BOTH if spec.toolchain.compiler.startswith("clang") else "-"
    kept = [f for f in spec.toolchain.flags.split() if re.match(f"(?!-O|-W|-flto){known}", f)]
    flags = " ".join([*kept, "-Og", "-w", "-fno-omit-frame-pointer", *_SANITIZERS])
    toolchain = Toolchain.model_construct(compiler=_COMPILER, flags=flags)
    sanitized = replace(spec, toolchain=toolchain).with_lines()
    try:
        with driver("guarded", sanitized, build_object(sanitized), *_SANITIZERS) as program:
            # ASan's fixed memory map can clash with a randomised one.
            output = program.run(["setarch", "-R", PROGRAM, str(offset), str(seed)], _ENVIRONMENT)
    except BuildError as error:
        return skipped("memory", f"With sanitizers: {error}")
    if output.endswith(FINISHED) and (spec.variant.is_prebuilt or spec.linkage.holds_the_kem):
        detail = "Guard pages found nothing. No sanitizer sees into code that came compiled."
        return Check(name="memory", status="passed", detail=detail, partial=True)
    if output.endswith(FINISHED):
        detail = "ASan, UBSan and guard pages found nothing in C code, and the heap was freed."
        return Check(name="memory", status="passed", detail=detail)
    if "setarch:" in output or "Shadow memory range" in output or "ReserveShadow" in output:
        return skipped("memory", f"ASan cannot run here.\n{output}")
    finding = _finding(output, spec.sources.files)
    summary = f"{finding}." if finding else output.partition("\n")[0]
    detail, findings = f"{summary}\n{output[-4000:]}", [finding] if finding else []
    return Check(name="memory", status="failed", detail=detail, findings=findings)


def _finding(output: str, own_files: Container[str]) -> Finding | None:
    if undefined := _UNDEFINED.search(output):
        what = f"Undefined behaviour: {undefined[1]},"
    elif lost := _LOST.search(output):
        what = f"A block of {int(lost[1]):,} bytes of heap that is never freed, taken"
    elif not (error := _ADDRESS.search(output)):
        return None
    else:
        what = _at_a_buffer(output, int(error[2] or "0", 16)) or f"ASan reports {error[1]}"
    stack = _STACK.search(output)  # a later one says where memory came from
    frames = [one for one in _FRAME.findall(stack[0] if stack else "") if "sanitizer" not in one[1]]
    # Assembly has no lines. What is passed over is the compiler's headers, and the supplied code.
    own = (f for f in frames if f[1][0] == "(" or normpath(f[1].rpartition(":")[0]) in own_files)
    function, line = next(chain(own, frames), ("an unknown function", "("))
    if line.startswith("("):
        return Finding(what=what, function=function)
    file, _, number = line.removeprefix("./").rpartition(":")
    return Finding(what=what, function=function, file=file, line=int(number))


def _at_a_buffer(output: str, address: int) -> str | None:
    for hexadecimal, length, name in _BUFFER.findall(output):
        start, end = int(hexadecimal, 16), int(hexadecimal, 16) + int(length)
        if start <= address < end:
            return f"A write to an input, {name},"
        # Only one end of a buffer lies against a guard page.
        edge, side = (start, "before the start") if address < start else (end, "past the end")
        if edge % _PAGE == 0 and -_PAGE <= address - edge < _PAGE:
            return f"An access {side} of {name}"
    return None
