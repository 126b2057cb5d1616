/* Calls a KEM on behalf of the host, which judges every output. kem_harness.py is the other end. */
#include "kem.h"

void platform_trace(void); /* receives a call, makes it, and replies with its trace */

enum {
  COMMAND_TIME = OPERATIONS,
  COMMAND_OBSERVE,
  COMMAND_TIME_FUNCTION,
  COMMAND_WATCH,
  COMMAND_SOAK,
  COMMAND_TRACE
};

#define FENCE_BYTES 64
#define MOST_SOAKED 65536

typedef struct {
  _Alignas(64) uint8_t pk[PK_BYTES + FENCE_BYTES];
  _Alignas(64) uint8_t sk[SK_BYTES + FENCE_BYTES];
  _Alignas(64) uint8_t ct[CT_BYTES + FENCE_BYTES];
  _Alignas(64) uint8_t sent[SS_BYTES + FENCE_BYTES];
  _Alignas(64) uint8_t received[SS_BYTES + FENCE_BYTES];
} exchange;

static exchange live; /* every call works here */

static const kem_call live_calls[OPERATIONS] = {
    {(void (*)(void))crypto_kem_keypair, {live.pk, live.sk, NULL}},
    {(void (*)(void))crypto_kem_enc, {live.ct, live.sent, live.pk}},
    {(void (*)(void))crypto_kem_dec, {live.received, live.ct, live.sk}},
};

uint8_t pool[POOL_BYTES];
size_t pool_used;
static enum { FROM_POOL, FROM_FAILING_POOL, FROM_HOST, FROM_STREAM } random_source;
static uint64_t stream;
static uint32_t sound_draws; /* how many more succeed, if the pool is failing */
static const void *failed_draw;

/* This stays apart, so that its stack frame is no part of a measured call's. */
static __attribute__((noinline)) int draw_without_pool(uint8_t *out, size_t length)
{
  if (random_source == FROM_HOST) {
    const uint64_t wanted = length;
    send_message(REPLY_NEED_RANDOM, &wanted, sizeof wanted);
    platform_receive(out, length);
    return platform_spoil_registers();
  }
  for (size_t at = 0; at < length; at += 8) {
    uint8_t word[8];
    fill_from_seed(word, sizeof word, stream++);
    memcpy(out + at, word, length - at < 8 ? length - at : 8);
  }
  return 0;
}

int randombytes(uint8_t *out, size_t length)
{
  if (random_source != FROM_POOL) {
    if (random_source != FROM_FAILING_POOL) {
      return draw_without_pool(out, length);
    }
    if (sound_draws == 0) {
      failed_draw = failed_draw ? failed_draw : __builtin_return_address(0);
      return -1;
    }
    sound_draws--;
  }
  while (length > 0) {
    const size_t left = POOL_BYTES - pool_used;
    const size_t step = length < left ? length : left;
    memcpy(out, pool + pool_used, step);
    pool_used = (pool_used + step) % POOL_BYTES;
    out += step;
    length -= step;
  }
  return 0;
}

void fill_pool(uint64_t seed)
{
  fill_from_seed(pool, POOL_BYTES, seed);
  pool_used = 0;
  random_source = FROM_POOL;
}

static inline int invoke(unsigned operation)
{
  switch (operation) {
  case KEYGEN:
    return crypto_kem_keypair(live.pk, live.sk);
  case ENCAPS:
    return crypto_kem_enc(live.ct, live.sent, live.pk);
  default:
    return crypto_kem_dec(live.received, live.ct, live.sk);
  }
}

bool succeeded(unsigned operation, int code)
{
  if (code != 0) {
    const int32_t report[2] = {(int32_t)operation, code};
    send_header(REPLY_RETURN_CODE, sizeof report + SS_BYTES);
    platform_send(report, sizeof report);
    platform_send(live.received, SS_BYTES);
  }
  return code == 0;
}

/* Tell the host about a write past the end of a buffer. */
static bool fences_intact(uint8_t fill)
{
  const uint8_t *const fences[] = {live.pk + PK_BYTES, live.sk + SK_BYTES, live.ct + CT_BYTES,
                                   live.sent + SS_BYTES, live.received + SS_BYTES};
  for (uint8_t buffer = 0; buffer < sizeof fences / sizeof *fences; buffer++) {
    for (size_t i = 0; i < FENCE_BYTES; i++) {
      if (fences[buffer][i] != fill) {
        send_message(REPLY_OVERRUN, &buffer, sizeof buffer);
        return false;
      }
    }
  }
  return true;
}

static void report_lost(const char *registers)
{
  if (registers[0]) {
    send_message(REPLY_LOST_REGISTERS, registers, strlen(registers));
  }
}

static void run_once(unsigned operation)
{
  /* A new fill for each call exposes output bytes that are never written. */
  static uint8_t fill;
  memset(&live, ++fill, sizeof live);
  if (operation == ENCAPS) {
    platform_receive(live.pk, PK_BYTES);
  } else if (operation == DECAPS) {
    platform_receive(live.sk, SK_BYTES);
    platform_receive(live.ct, CT_BYTES);
  }

  random_source = FROM_HOST;
  char lost[REGISTER_NAMES_BYTES];
  const int code = platform_call(&live_calls[operation], lost);
  report_lost(lost);
  if (!fences_intact(fill) || !succeeded(operation, code)) {
    return;
  }

  if (operation == KEYGEN) {
    send_header(REPLY_DONE, PK_BYTES + SK_BYTES);
    platform_send(live.pk, PK_BYTES);
    platform_send(live.sk, SK_BYTES);
  } else if (operation == ENCAPS) {
    send_header(REPLY_DONE, CT_BYTES + SS_BYTES);
    platform_send(live.ct, CT_BYTES);
    platform_send(live.sent, SS_BYTES);
  } else {
    send_message(REPLY_DONE, live.received, SS_BYTES);
  }
}

/* Make a call whose arguments point into memory that the host has laid out. Reply with a report,
 * that memory, and the stack. */
static void watch_call(void)
{
  static uint8_t *memory;
  static size_t room;
  struct {
    uint32_t operation, seed, fill, failing_draw, count, length, first_random, offsets[3];
  } asked;
  platform_receive(&asked, sizeof asked);
  /* Like calls get the same addresses, or a pointer that they leave on the stack would differ. */
  if (asked.length >= room) {
    memory = reserve(memory, room = asked.length + 1);
  }
  platform_receive(memory, asked.length);

  const uint32_t *const at = asked.offsets;
  void *const buffers[3] = {memory + at[0], memory + at[1], memory + at[2]};
  const kem_call call = call_of(asked.operation, buffers, asked.count);
  fill_pool(asked.seed);
  platform_receive(pool, asked.first_random);
  random_source = asked.failing_draw ? FROM_FAILING_POOL : FROM_POOL;
  sound_draws = asked.failing_draw - 1;
  failed_draw = NULL;

  call_report report;
  char lost[REGISTER_NAMES_BYTES];
  const uint8_t *const stack = platform_call_watched(&call, (uint8_t)asked.fill, &report, lost);
  report_lost(lost);
  report.failed_draw = failed_draw ? platform_file_address(failed_draw) - 1 : 0;
  send_header(REPLY_DONE, sizeof report + asked.length + report.stack_bytes);
  platform_send(&report, sizeof report);
  platform_send(memory, asked.length);
  platform_send(stack, report.stack_bytes);
}

/* Fold bytes into a digest. Each step is a bijection, so a change of one word always shows. */
static uint64_t fold(uint64_t digest, const uint8_t *bytes, size_t length)
{
  for (size_t at = 0; at < length; at += 8) {
    uint64_t word = 0;
    if (length - at >= 8) {
      memcpy(&word, bytes + at, 8);
    } else {
      memcpy(&word, bytes + at, length - at);
    }
    digest = (digest ^ word) * 0x9E3779B97F4A7C15u;
    digest ^= digest >> 32;
  }
  return digest;
}

/* Reply with digests of the keys, the ciphertext and both secrets of many exchanges. */
static void soak(void)
{
  static uint64_t rows[MOST_SOAKED][4];
  struct {
    uint64_t first_seed;
    uint32_t count, operations;
  } asked;
  platform_receive(&asked, sizeof asked);

  random_source = FROM_STREAM;
  for (uint32_t i = 0; i < asked.count; i++) {
    fill_from_seed((uint8_t *)&stream, sizeof stream, asked.first_seed + i);
    for (unsigned operation = 0; operation < asked.operations; operation++) {
      if (!succeeded(operation, invoke(operation))) {
        return;
      }
    }
    rows[i][0] = fold(fold(0, live.pk, PK_BYTES), live.sk, SK_BYTES);
    rows[i][1] = fold(0, live.ct, CT_BYTES);
    rows[i][2] = fold(0, live.sent, SS_BYTES);
    rows[i][3] = fold(0, live.received, SS_BYTES);
  }
  send_message(REPLY_DONE, rows, asked.count * sizeof *rows);
}

static void trace_call(void)
{
  uint64_t seed;
  platform_receive(&seed, sizeof seed);
  fill_pool(seed);
  platform_trace();
}

_Noreturn void harness_serve(void)
{
  send_ready();
  for (;;) {
    const uint32_t command = receive_command();
    if (command == COMMAND_TIME) {
      time_block();
    } else if (command == COMMAND_OBSERVE) {
      observe_call();
    } else if (command == COMMAND_TIME_FUNCTION) {
      time_function();
    } else if (command == COMMAND_WATCH) {
      watch_call();
    } else if (command == COMMAND_SOAK) {
      soak();
    } else if (command == COMMAND_TRACE) {
      trace_call();
    } else {
      run_once(command);
    }
  }
}
