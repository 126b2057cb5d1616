/* hash_steps() with AVX-512. The states stay in zmm0 to zmm24 from the first step to the last.
 * Four lanes are a third faster than eight on Ice Lake, and as fast on Zen 5, so a step is only as
 * wide as its busy lanes need. */
#include "../keccak/x86.inc"

/* The layouts of steps.h */
#define STATE(word) (256 + 64 * (word))(MEMORY)
#define IN 0
#define OUT 2
#define WORDS 4
#define BUSY 64(STEP)
#define KEPT 65(STEP)
#define ABSORBING 66(STEP)
#define ENDING(rate) (67 + (rate))(STEP)
#define OUT_WORDS 70(STEP)
#define STEP_BYTES 72

#define MEMORY %rdi
#define STEP %rsi
#define STEPS_LEFT %r8

#define RATE_WORDS 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20

/* Each lane adds its words through a mask, so nothing is transposed. */
.macro absorb
  movzbl ABSORBING, %r9d
  test %r9d, %r9d
  jz .Labsorbed
.Lnext_lane:
  tzcnt %r9d, %eax
  blsi %r9d, %ecx
  kmovw %ecx, %k1
  mov WORDS(STEP, %rax, 8), %edx
  movzwl IN(STEP, %rax, 8), %ecx
  movzbl WORDS(STEP, %rax, 8), %eax
  add MEMORY, %rcx
  shr $8, %edx
  vpbroadcastq %rdx, %zmm25
  .irp word, RATE_WORDS
    cmp $\word, %eax
    je .Ltail_\word
    vpxorq 8 * \word(%rcx){1to8}, %zmm\word, %zmm\word{%k1}
  .endr
  jmp .Llane_done
  .irp word, RATE_WORDS
.Ltail_\word:
    vpxorq %zmm25, %zmm\word, %zmm\word{%k1}
    jmp .Llane_done
  .endr
.Llane_done:
  blsr %r9d, %r9d
  jnz .Lnext_lane

  movabs $(1 << 63), %rax
  vpbroadcastq %rax, %zmm25
  end_padding 0, 8
  end_padding 1, 16
  end_padding 2, 20
.Labsorbed:
.endm

.macro end_padding rate, word
  movzbl ENDING(\rate), %eax
  kmovw %eax, %k1
  vpxorq %zmm25, %zmm\word, %zmm\word{%k1}
.endm

.macro store_row register, lane, word
  movzwl (8 * (\lane) + OUT)(STEP), %eax
  vmovdqu64 \register, 8 * \word(MEMORY, %rax)
.endm

/* Eight words of two lanes, from the pairs of words in zmm25 to zmm28. `half` picks the lanes. */
.macro store_two_rows half, lane, word
  vshufi64x2 $\half, %zmm26, %zmm25, %zmm29
  vshufi64x2 $\half, %zmm28, %zmm27, %zmm30
  vshufi64x2 $0x88, %zmm30, %zmm29, %zmm31
  store_row %zmm31, \lane, \word
  vshufi64x2 $0xDD, %zmm30, %zmm29, %zmm31
  store_row %zmm31, (\lane + 2), \word
.endm

.macro store_every_other_row unpack, lane, lanes, w0, w1, w2, w3, w4, w5, w6, w7
  \unpack %zmm\w1, %zmm\w0, %zmm25
  \unpack %zmm\w3, %zmm\w2, %zmm26
  \unpack %zmm\w5, %zmm\w4, %zmm27
  \unpack %zmm\w7, %zmm\w6, %zmm28
  store_two_rows 0x44, \lane, \w0
  .if \lanes == 8
    store_two_rows 0xEE, (\lane + 4), \w0
  .endif
.endm

.macro store_eight_words lanes, first, rest:vararg
  cmpb $\first, OUT_WORDS
  jbe .Lstep_done
  store_every_other_row vpunpcklqdq, 0, \lanes, \first, \rest
  store_every_other_row vpunpckhqdq, 1, \lanes, \first, \rest
.endm

.macro permute_and_squeeze lanes
  call keccak_rounds_x\lanes
  store_eight_words \lanes, 0, 1, 2, 3, 4, 5, 6, 7
  store_eight_words \lanes, 8, 9, 10, 11, 12, 13, 14, 15
  store_eight_words \lanes, 16, 17, 18, 19, 20, 21, 22, 23
  cmpb $24, OUT_WORDS
  jbe .Lstep_done
  vmovdqa64 %zmm24, STATE(24)
  .irp lane, 0, 1, 2, 3, 4, 5, 6, 7
    .if \lane < \lanes
      mov 8 * \lane + STATE(24), %rdx
      movzwl (8 * \lane + OUT)(STEP), %eax
      mov %rdx, 8 * 24(MEMORY, %rax)
    .endif
  .endr
.endm

begin_function hash_steps
  mov %rdx, STEPS_LEFT
  .irp word, KECCAK_LANES
    vmovdqa64 STATE(\word), %zmm\word
  .endr
  test STEPS_LEFT, STEPS_LEFT
  jz .Lall_done

.Lnext_step:
  movzbl KEPT, %eax
  cmp %al, BUSY
  je .Lcleared
  kmovw %eax, %k1
  .irp word, KECCAK_LANES
    vmovdqa64 %zmm\word, %zmm\word{%k1}{z}
  .endr
.Lcleared:
  absorb
  cmpb $15, BUSY
  ja .Lwide
  permute_and_squeeze 4
  jmp .Lstep_done
.Lwide:
  permute_and_squeeze 8
.Lstep_done:
  add $(STEP_BYTES), STEP
  dec STEPS_LEFT
  jnz .Lnext_step

.Lall_done:
  .irp word, KECCAK_LANES
    vmovdqa64 %zmm\word, STATE(\word)
  .endr
  vzeroupper
end_function hash_steps
