"""Sequences whose cycles Arm's manual or published measurements give, through the real tracer."""

import subprocess

import pytest

from kembench_m4.build import CPU_FLAGS, FIRMWARE_FOLDER, GCC
from kembench_m4.tracer import SOURCE, UNICORN
from support.builds import CATALOG, STRICT, with_variant
from support.firmware import cross_build, emulated

# r0 points to words that each hold r0, and r1 is 0. Each sequence starts on a word boundary.
# sequence: (instructions, cycles on the F407, how many more on the L4R5ZI)
SEQUENCES = {
    "ldr r2, [r0]; ldr r3, [r0, #4]": (2, 3, 1),
    "ldr r2, [r0]; ldr r3, [r0, #4]; ldr r1, [r0, #8]": (3, 4, 1),
    "ldr r2, [r0]; ldr r3, [r2]": (2, 4, 2),
    "str r2, [r0]": (1, 1, 0),
    "str r2, [r0, r1]": (1, 2, 0),
    "ldr r2, [r0, r1]; str r3, [r0, r1]": (2, 3, 1),
    "ldr r2, [r0]; str r2, [r0, #4]": (2, 2, 1),
    "str r2, [r0]; ldr r3, [r0, #4]": (2, 4, 1),
    "ldr r2, [r0], #4; ldr r3, [r0], #4": (2, 4, 2),
    "str r2, [r0], #4; str r3, [r0]": (2, 3, 0),
    "ldr r2, [r0]; nop": (2, 2, 1),
    "adds r0, #4; ldr r2, [r0]": (2, 4, 1),
    "cmp r0, #4; ldr r2, [r0]": (2, 3, 1),
    "ldrd r2, r3, [r0]": (1, 3, 0),
    "ldmia.w r0, {r1, r2, r3, r12}": (1, 5, 0),
    "push {r4, r5}; pop {r4, r5}": (2, 7, 0),
    "vldr s0, [r0]": (1, 2, 1),
    "vldr d0, [r0]; vstmia r0, {s0-s2}": (2, 7, 0),
    "mla r2, r2, r3, r1; umull r2, r3, r1, r1": (2, 2, 0),
    "umaal r2, r3, r1, r1; smlad r2, r2, r3, r1": (2, 2, 0),
    "vmov s0, r2; vmov r3, s1": (2, 2, 0),
    "vmov s0, s1, r2, r3": (1, 2, 0),
    "mov.w r2, #10; 1: .rept 17; nop.w; .endr; subs.w r2, #1; bne.w 1b": (191, 200, 0),
    "ldr.w pc, 1f; 1: .word 2f + 1; 2:": (1, 5, 1),
    "adr.w r2, 1f + 1; bx r2; .balign 4; 1:": (2, 4, 0),
    "mov.w r3, lr; adr.w lr, 1f + 1; bx lr; .balign 4; 1: mov lr, r3": (4, 6, 0),
    "tbb [pc, r1]; .byte 2, 0, 0, 0": (1, 6, 0),
    "b.n 1f; nop; nop; 1: add.w r2, r2, r3": (2, 4, 0),
    "b.n 1f; nop; 1: add.w r2, r2, r3": (2, 3, 0),
    "movs r2, #0; ldr.w r2, [r0]; ldr.w r3, [r0, #4]": (3, 5, 1),
    "stmia r0!, {r2, r3}; ldmia r0!, {r2, r3}": (2, 7, 0),
    "stmia r0!, {r2, r3}; stmia r0!, {r2, r3}": (2, 6, 0),
    "ldr r2, [r0]; .rept 2; umaal r2, r3, r1, r1; .endr": (3, 4, 1),
    "ldr r2, [r0]; .rept 5; umaal r2, r3, r1, r1; .endr": (6, 8, 1),
    "ldr.w r2, [r0]; .rept 5; umaal r2, r3, r1, r1; .endr": (6, 7, 1),
    "cmp r1, #0; it eq; moveq r2, r3": (3, 2, 0),
    "cmp.w r1, #0; itte ne; ldrne r2, [r0]; addne r2, r3; addeq r2, r3": (5, 5, 0),
    "cmp r1, #0; bne.n 1f; it ne; movne r2, r3; 1:": (4, 3, 0),
    "ldr.w r2, [r0, #1]": (1, 4, 1),
    "ldr.w r2, [r0, #2]": (1, 3, 1),
    "ldr.w r2, [r0, #3]": (1, 4, 1),
    "ldrh.w r2, [r0, #1]": (1, 3, 1),
    "ldrh.w r2, [r0, #2]": (1, 2, 1),
    "mov.w r1, #1; mov.w r2, #0; ldr.w r2, [r0, r1, lsl #1]": (3, 5, 1),
    "mov.w r1, #1; mov.w r2, #0; ldr.w r2, [r0, r1, lsl #2]": (3, 4, 1),
    "ldr.w r2, [r0], #1": (1, 2, 1),
}
AROUND = (2, 3)  # the instructions and cycles of `mov r1, r1` and `bx lr`


@pytest.fixture(scope="module")
def trace():
    lines = [".syntax unified", ".thumb"]
    for number, sequence in enumerate(SEQUENCES):
        lines += [".balign 4", ".thumb_func", f"case{number}:", sequence, "mov r1, r1", "bx lr"]
    lines += [".globl kembench_kernels", "kembench_kernels:", ".word 0"]
    any_set = with_variant(CATALOG.implementation("ctru-512/m4"), sources=("cases.S",))
    image = cross_build(any_set, {"cases.S": "\n".join([*lines, ""]).encode()}, kernels=True)
    addresses = {name: address | 1 for address, name in image.functions}

    with emulated(image, traced=True) as mailbox:

        def run(number):
            words = mailbox.operands.to_bytes(4, "little") * 8
            mailbox.call("A case", addresses[f"case{number}"], (mailbox.operands, 0, 0), words)
            return mailbox.trace

        yield run


@pytest.mark.parametrize(("number", "sequence"), list(enumerate(SEQUENCES)))
def test_a_known_sequence(trace, number, sequence):
    traced = trace(number)
    f407, l4r5zi = traced.cycles
    found = (traced.instructions - AROUND[0], f407 - AROUND[1], l4r5zi - f407)
    assert found == SEQUENCES[sequence]


def test_our_own_c_has_no_warning(tmp_path):
    sizes = ["-DOPERAND_BYTES=8", "-DPOOL_BYTES=64", "-DSHADOW_OFFSET=8", "-DWATCHED_BYTES=8"]
    for command in (
        [GCC, *CPU_FLAGS, *sizes, *FIRMWARE_FOLDER.glob("*.[cS]")],
        ["gcc", "-isystem", UNICORN / "include", SOURCE],
    ):
        subprocess.run([*command, "-O2", "-c", *STRICT.split()], cwd=tmp_path, check=True)
