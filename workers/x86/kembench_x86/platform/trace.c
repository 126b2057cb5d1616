/* Makes a call of this very program, and logs what its time could depend on. tracing/tracer.py is
 * the other end.
 *
 * The processor runs copies of the program's basic blocks, on the program's own data. The host
 * makes each copy when it is first needed, and adds the instructions that write the log. Every call
 * runs in a child process, so that all calls start from the same heap and the same static data. */
#define _GNU_SOURCE
#include "common.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

/* The copies use absolute addresses, so all of this has a fixed place. tracing/ agrees. */
#define SAVED_RAX 0x10000000
#define SAVED_RCX 0x10000008
#define SAVED_FLAGS 0x10000010
#define TARGET 0x10000018 /* of the jump that ends a block */
#define LOG_END 0x10000020
#define FORCED_AT 0x10000028
#define FORCED_TARGET 0x10000030
#define DISPATCH 0x10000038
#define LEFT_OUT 0x10000100  /* bytes that did not fit into the log */
#define ORIGINALS 0x10100000 /* a hash table of the blocks' addresses */
#define COPIES 0x10300000    /* for each slot of it */
#define ARMED 0x10500000     /* for each slot, whether to stop before the block */
#define CODE 0x11000000
#define BUFFERS 0x18000000
#define STACK 0x20000000
#define LOG 0x30000000
#define LOG_LIMIT 0x36000000 /* 2^23 events of 12 bytes; one block may write beyond it */
#define REFERENCE_LOG 0x38000000
#define TAPE 0x40000000
#define END 0x41000000

#define SLOT_BITS 18
#define STACK_BYTES (8u << 20)
#define RED_ZONE_BYTES 128
#define WORD_SLOT_BITS 16
#define MOST_SEARCHED (64u << 20)
#define MARK_PUBLIC 0x4D430002u /* the request of kembench_memcheck.h */
#define RETURNED 1              /* the traced call's return address */

#define AT(type, address) ((type *)(uintptr_t)(address))
#define TEXT_OF(number) #number
#define TEXT(number) TEXT_OF(number)

enum { NEEDS_BLOCK, FINISHED, STOPPED, HAS_THREADS };

typedef struct {
  uint64_t function, arguments[6];
  uint64_t buffer_bytes, replacements;
  uint64_t is_reference, stops_when_full, forced_at, forced_target;
} request;

typedef struct {
  uint64_t state, program_start, address; /* of the block that is needed */
  int64_t code;
  uint64_t is_as_reference, left_out;
} reply;

/* What outlives a child. It shares the copies and the logs too. */
typedef struct {
  reply outcome;
  size_t code_used, reference_bytes, tape_bytes;
} shared;
#define SHARED AT(shared, SAVED_RAX + 0x1000)

void __real_free(void *block);
extern char __libc_single_threaded __attribute__((weak)); /* since glibc 2.32 */
extern uint8_t __executable_start[];
extern uint8_t code_data_start[], code_data_end[], code_bss_start[], code_bss_end[];
extern const uint8_t trace_dispatch[], trace_after_full[], trace_after_miss[], trace_after_armed[];

static request asked;
static uint64_t (*words)[2]; /* a hash table of public words, each with its replacement */

/* Go to the copy of the block at TARGET, with all registers and flags as they are. */
// clang-format off
__asm__(".pushsection .text\n"
        "trace_dispatch:\n"
        "  mov %rax, " TEXT(SAVED_RAX) "\n"
        "  mov %rcx, " TEXT(SAVED_RCX) "\n"
        "  lahf\n"
        "  seto %al\n"
        "  mov %ax, " TEXT(SAVED_FLAGS) "\n"
        "  mov " TEXT(TARGET) ", %rcx\n"
        "  mov " TEXT(LOG_END) ", %rax\n"
        "  cmp " TEXT(FORCED_AT) ", %rax\n"
        "  cmove " TEXT(FORCED_TARGET) ", %rcx\n"
        "  cmp $" TEXT(LOG_LIMIT) ", %rax\n"
        "  jb 1f\n"
        "  sub $" TEXT(LOG_LIMIT) ", %rax\n"
        "  add %rax, " TEXT(LEFT_OUT) "\n"
        "  movq $" TEXT(LOG_LIMIT) ", " TEXT(LOG_END) "\n"
        "  cmpb $0, trace_stops_when_full(%rip)\n"
        "  je 1f\n"
        "  int3\n"
        "trace_after_full:\n"
        "1:imul $0x61C88647, %ecx, %eax\n"
        "  shr $32 - " TEXT(SLOT_BITS) ", %eax\n"
        "2:inc %eax\n"
        "  and $(1 << " TEXT(SLOT_BITS) ") - 1, %eax\n"
        "  cmp " TEXT(ORIGINALS) "(, %rax, 8), %rcx\n"
        "  je 3f\n"
        "  cmpq $0, " TEXT(ORIGINALS) "(, %rax, 8)\n"
        "  jne 2b\n"
        "  int3\n"
        "trace_after_miss:\n"
        "3:cmpb $0, " TEXT(ARMED) "(%rax)\n"
        "  je 4f\n"
        "  int3\n"
        "trace_after_armed:\n"
        "4:mov " TEXT(COPIES) "(, %rax, 8), %rax\n"
        "  mov %rax, " TEXT(TARGET) "\n"
        "  mov " TEXT(SAVED_FLAGS) ", %ax\n"
        "  add $0x7F, %al\n"
        "  sahf\n"
        "  mov " TEXT(SAVED_RAX) ", %rax\n"
        "  mov " TEXT(SAVED_RCX) ", %rcx\n"
        "  jmp *" TEXT(TARGET) "\n"
        ".popsection\n");
// clang-format on
bool trace_stops_when_full;

/* Send the bytes from `address` on, as far as they are mapped, and get the copy of a block. */
static void fetch_block(uintptr_t address, size_t slot)
{
  const uintptr_t next_page = (address | 4095) + 1;
  const bool is_last = msync((void *)next_page, 1, MS_ASYNC) != 0 && next_page - address < 2048;
  const size_t length = is_last ? next_page - address : 2048;
  const reply need = {NEEDS_BLOCK, (uintptr_t)__executable_start, address, 0, 0, 0};
  send_header(REPLY_DONE, sizeof need + length);
  platform_send(&need, sizeof need);
  /* free() looks for a mark in what it gets, and that may be a secret. A child can do without. */
  static const uint8_t only_return[2048] = {0xC3};
  platform_send(address == (uintptr_t)__real_free ? only_return : (const void *)address, length);

  uint32_t header[2];
  platform_receive(header, sizeof header);
  if (header[1] > BUFFERS - CODE - SHARED->code_used) {
    _exit(EXIT_FAILURE);
  }
  platform_receive(AT(uint8_t, CODE) + SHARED->code_used, header[1]);
  AT(uint64_t, ORIGINALS)[slot] = address;
  AT(uint64_t, COPIES)[slot] = CODE + SHARED->code_used;
  SHARED->code_used += header[1];
}

static uint64_t *slot_of(uint64_t word)
{
  size_t at = (word * 0x9E3779B97F4A7C15u) >> (64 - WORD_SLOT_BITS);
  while (words[at][0] != 0 && words[at][0] != word) {
    at = (at + 1) % (1 << WORD_SLOT_BITS);
  }
  return words[at];
}

/* Put the reference's public outputs in the place of this call's own. */
static void replace_public_words(uint8_t *at, const uint8_t *end)
{
  static size_t searched;
  for (uint64_t word; at + sizeof word <= end && searched++ < MOST_SEARCHED; at++) {
    memcpy(&word, at, sizeof word);
    const uint64_t *const found = slot_of(word);
    if (found[0] != 0) {
      memcpy(at, &found[1], sizeof word);
    }
  }
}

/* The reference records what the code declares public, and the other calls get those values. */
static void declassify(uint8_t *bytes, size_t length)
{
  static size_t used;
  uint8_t *const recorded = AT(uint8_t, TAPE) + used;
  if (asked.is_reference && length <= END - TAPE - used) {
    memcpy(recorded, bytes, length);
    SHARED->tape_bytes = used += length;
  } else if (length <= SHARED->tape_bytes - used) {
    if (memcmp(bytes, recorded, length) != 0) { /* constants may be read-only */
      memcpy(bytes, recorded, length);
    }
    used += length;
  }
}

static void on_trap(int number, siginfo_t *info, void *context)
{
  (void)number, (void)info;
  const greg_t *const registers = ((ucontext_t *)context)->uc_mcontext.gregs;
  const uint8_t *const after = (const uint8_t *)registers[REG_RIP];
  const uint64_t rax = (uint64_t)registers[REG_RAX];
  if (after == trace_after_full) {
    _exit(EXIT_FAILURE);
  } else if (after == trace_after_miss && registers[REG_RCX] == RETURNED) {
    SHARED->outcome.state = FINISHED;
    SHARED->outcome.code = *AT(int32_t, SAVED_RAX);
    _exit(EXIT_SUCCESS);
  } else if (after == trace_after_miss) {
    fetch_block((uintptr_t)registers[REG_RCX], rax);
  } else if (after == trace_after_armed) {
    AT(uint8_t, ARMED)[rax] = 0;
    replace_public_words(AT(uint8_t, registers[REG_RSP] - RED_ZONE_BYTES),
                         AT(uint8_t, STACK + STACK_BYTES));
    replace_public_words(AT(uint8_t, BUFFERS), AT(uint8_t, BUFFERS + asked.buffer_bytes));
    replace_public_words(code_data_start, code_data_end);
    replace_public_words(code_bss_start, code_bss_end);
  } else if (AT(uint64_t, rax)[0] == MARK_PUBLIC) {
    declassify(AT(uint8_t *, rax)[1], AT(uint64_t, rax)[2]);
  }
}

static _Noreturn void make_the_call(void)
{
  /* A child has none of its parent's other threads, so it would not run as the program does. */
  if (&__libc_single_threaded && !__libc_single_threaded) {
    SHARED->outcome.state = HAS_THREADS;
    _exit(EXIT_SUCCESS);
  }
  static uint8_t own_stack[1 << 16];
  const struct sigaction action = {.sa_sigaction = on_trap, .sa_flags = SA_SIGINFO | SA_ONSTACK};
  sigaltstack(&(stack_t){.ss_sp = own_stack, .ss_size = sizeof own_stack}, NULL);
  sigaction(SIGTRAP, &action, NULL);
  __asm__ volatile("mov 0(%0), %%rdi; mov 8(%0), %%rsi; mov 16(%0), %%rdx;"
                   "mov 24(%0), %%rcx; mov 32(%0), %%r8; mov 40(%0), %%r9;"
                   "mov %1, %%rsp; push %2; jmp trace_dispatch"
                   :
                   : "a"(asked.arguments), "i"(STACK + STACK_BYTES), "i"(RETURNED)
                   : "memory");
  __builtin_unreachable();
}

static void *map(uintptr_t start, size_t length, int protection, int sharing)
{
  void *const area = mmap((void *)start, length, PROT_READ | PROT_WRITE | protection,
                          sharing | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (area == MAP_FAILED || (start && area != (void *)start)) {
    perror("cannot map the memory for a trace");
    exit(EXIT_FAILURE);
  }
  return area;
}

static void receive_request(void)
{
  platform_receive(&asked, sizeof asked);
  platform_receive(AT(uint8_t, BUFFERS), asked.buffer_bytes);
  memset(words, 0, sizeof *words << WORD_SLOT_BITS);
  for (uint64_t pair[2], i = 0; i < asked.replacements; i++) {
    platform_receive(pair, sizeof pair);
    memcpy(slot_of(pair[0]), pair, sizeof pair);
  }
  memset(AT(uint8_t, ARMED), asked.replacements > 0, 1 << SLOT_BITS);
  trace_stops_when_full = asked.stops_when_full;
  *AT(uint64_t, TARGET) = (uintptr_t)__executable_start + asked.function;
  *AT(uint64_t, LOG_END) = LOG;
  *AT(uint64_t, LEFT_OUT) = 0;
  *AT(uint64_t, FORCED_AT) = asked.forced_at ? LOG + asked.forced_at : 0;
  *AT(uint64_t, FORCED_TARGET) = asked.forced_target;
  *AT(const void *, DISPATCH) = trace_dispatch;
  SHARED->outcome = (reply){STOPPED, (uintptr_t)__executable_start, 0, 0, 0, 0};
  SHARED->tape_bytes = asked.is_reference ? 0 : SHARED->tape_bytes;
}

void platform_trace(void)
{
  if (!words) {
    map(SAVED_RAX, CODE - SAVED_RAX, 0, MAP_SHARED);
    map(CODE, BUFFERS - CODE, PROT_EXEC, MAP_SHARED);
    map(BUFFERS, STACK - BUFFERS - (1 << 20), 0, MAP_SHARED);
    map(STACK, STACK_BYTES, 0, MAP_PRIVATE);
    map(LOG, END - LOG, 0, MAP_SHARED);
    words = map(0, sizeof *words << WORD_SLOT_BITS, 0, MAP_SHARED);
  }
  receive_request();
  /* fork() would give each child's C library another thread id, which its locks branch on. */
  const pid_t child = (pid_t)syscall(SYS_fork);
  if (child == 0) {
    make_the_call();
  }
  if (child < 0 || waitpid(child, NULL, 0) < 0) {
    perror("cannot fork");
    exit(EXIT_FAILURE);
  }

  reply *const outcome = &SHARED->outcome;
  size_t logged = *AT(uint64_t, LOG_END) - LOG;
  outcome->left_out = *AT(uint64_t, LEFT_OUT);
  if (asked.is_reference) {
    memcpy(AT(void, REFERENCE_LOG), AT(void, LOG), SHARED->reference_bytes = logged);
  } else if (logged == SHARED->reference_bytes &&
             memcmp(AT(void, REFERENCE_LOG), AT(void, LOG), logged) == 0) {
    outcome->is_as_reference = true;
    logged = 0;
  }
  send_header(REPLY_DONE, sizeof *outcome + asked.buffer_bytes + logged);
  platform_send(outcome, sizeof *outcome);
  platform_send(AT(void, BUFFERS), asked.buffer_bytes);
  platform_send(AT(void, LOG), logged);
}
