/* Calls a KEM on behalf of the host, which judges every output. protocol.py is the other end.
 *
 * A message is a 32-bit kind, a 32-bit length and that many bytes. Numbers are little-endian.
 * The build defines PK_BYTES, SK_BYTES, CT_BYTES and SS_BYTES. */
#include "platform.h"

#include <stdbool.h>
#include <string.h>

int crypto_kem_keypair(uint8_t *pk, uint8_t *sk);
int crypto_kem_enc(uint8_t *ct, uint8_t *ss, const uint8_t *pk);
int crypto_kem_dec(uint8_t *ss, const uint8_t *ct, const uint8_t *sk);
int randombytes(uint8_t *out, size_t length);

enum { KEYGEN, ENCAPS, DECAPS, OPERATIONS };
enum { COMMAND_TIME = OPERATIONS, COMMAND_MEMORY };
enum { REPLY_READY, REPLY_DONE, REPLY_NEED_RANDOM, REPLY_RETURN_CODE, REPLY_OVERRUN };

#define MAX_CALLS 16    /* timed calls of each operation in a block */
#define WARM_UP_CALLS 4 /* untimed calls before them, since another process has just run */
#define MEMORY_TRIALS 8
#define POOL_BYTES 65536
#define FENCE_BYTES 64

typedef struct {
  _Alignas(64) uint8_t pk[PK_BYTES + FENCE_BYTES];
  _Alignas(64) uint8_t sk[SK_BYTES + FENCE_BYTES];
  _Alignas(64) uint8_t ct[CT_BYTES + FENCE_BYTES];
  _Alignas(64) uint8_t sent[SS_BYTES + FENCE_BYTES];
  _Alignas(64) uint8_t received[SS_BYTES + FENCE_BYTES];
} exchange;

static exchange live; /* every call works here */
static exchange saved[WARM_UP_CALLS + MAX_CALLS];

static uint8_t pool[POOL_BYTES];
static size_t pool_used;
static bool random_from_host;

static void send_header(uint32_t kind, size_t length)
{
  const uint32_t header[2] = {kind, (uint32_t)length};
  platform_send(header, sizeof header);
}

static void send_message(uint32_t kind, const void *data, size_t length)
{
  send_header(kind, length);
  platform_send(data, length);
}

int randombytes(uint8_t *out, size_t length)
{
  if (random_from_host) {
    const uint64_t wanted = length;
    send_message(REPLY_NEED_RANDOM, &wanted, sizeof wanted);
    platform_receive(out, length);
    return 0;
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

/* Prepare random bytes with SplitMix64, so that a measured call pays only for a copy. */
static void fill_pool(uint64_t seed)
{
  for (size_t i = 0; i < POOL_BYTES; i += sizeof seed) {
    uint64_t z = seed += 0x9E3779B97F4A7C15u;
    z = (z ^ (z >> 30)) * 0xBF58476D1CE4E5B9u;
    z = (z ^ (z >> 27)) * 0x94D049BB133111EBu;
    z ^= z >> 31;
    memcpy(pool + i, &z, sizeof z);
  }
  pool_used = 0;
  random_from_host = false;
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

/* Tell the host about a call that did not return 0. */
static bool succeeded(unsigned operation, int code)
{
  if (code != 0) {
    const int32_t report[2] = {(int32_t)operation, code};
    send_message(REPLY_RETURN_CODE, report, sizeof report);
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

  random_from_host = true;
  if (!succeeded(operation, invoke(operation)) || !fences_intact(fill)) {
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

/* Time each operation on `calls` different inputs. The reply has a row of readings for each
 * operation, a row for the counter alone, and then both shared secrets of every exchange. */
static void time_block(void)
{
  struct {
    uint64_t seed, calls;
  } request;
  platform_receive(&request, sizeof request);
  const size_t calls = request.calls < MAX_CALLS ? (size_t)request.calls : MAX_CALLS;
  const size_t warm_up = calls < WARM_UP_CALLS ? calls : WARM_UP_CALLS;
  uint64_t readings[OPERATIONS + 1][WARM_UP_CALLS + MAX_CALLS];

  fill_pool(request.seed);
  memset(saved, 0, sizeof saved);
  for (unsigned operation = 0; operation < OPERATIONS; operation++) {
    for (size_t i = 0; i < warm_up + calls; i++) {
      live = saved[i];
      const uint64_t start = platform_counter();
      const int code = invoke(operation);
      readings[operation][i] = platform_counter() - start;
      if (!succeeded(operation, code)) {
        return;
      }
      saved[i] = live;
    }
  }
  for (size_t i = 0; i < warm_up + calls; i++) {
    const uint64_t start = platform_counter();
    readings[OPERATIONS][i] = platform_counter() - start;
  }

  send_header(REPLY_DONE, calls * ((OPERATIONS + 1) * sizeof(uint64_t) + 2 * SS_BYTES));
  for (unsigned row = 0; row <= OPERATIONS; row++) {
    platform_send(&readings[row][warm_up], calls * sizeof(uint64_t));
  }
  for (size_t i = warm_up; i < warm_up + calls; i++) {
    platform_send(saved[i].sent, SS_BYTES);
    platform_send(saved[i].received, SS_BYTES);
  }
}

static void raise_to(uint64_t *most, uint64_t value)
{
  *most = value > *most ? value : *most;
}

/* Reply with the most stack, and then the most heap, that each operation used. */
static void measure_memory(void)
{
  const kem_call calls[OPERATIONS] = {
      {(void (*)(void))crypto_kem_keypair, {live.pk, live.sk, NULL}},
      {(void (*)(void))crypto_kem_enc, {live.ct, live.sent, live.pk}},
      {(void (*)(void))crypto_kem_dec, {live.received, live.ct, live.sk}},
  };
  uint64_t seed, most[2][OPERATIONS] = {{0}};
  platform_receive(&seed, sizeof seed);

  fill_pool(seed);
  for (unsigned trial = 0; trial < MEMORY_TRIALS; trial++) {
    for (unsigned operation = 0; operation < OPERATIONS; operation++) {
      /* Heap first, so that the allocator's own start-up is not counted as stack. */
      platform_heap_begin();
      const int code = invoke(operation);
      raise_to(&most[1][operation], platform_heap_end());
      if (!succeeded(operation, code)) {
        return;
      }
      raise_to(&most[0][operation], platform_stack_depth(&calls[operation], trial));
    }
  }
  send_message(REPLY_DONE, most, sizeof most);
}

_Noreturn void harness_serve(void)
{
  const char *const counter = platform_counter_name();
  send_message(REPLY_READY, counter, strlen(counter));
  for (;;) {
    uint32_t header[2];
    platform_receive(header, sizeof header);
    if (header[0] == COMMAND_TIME) {
      time_block();
    } else if (header[0] == COMMAND_MEMORY) {
      measure_memory();
    } else {
      run_once(header[0]);
    }
  }
}
