/* Measures a KEM's calls. kem_meter.py is the other end.
 *
 * Code may keep what it has derived from a key. So no measured call gets a key of this process:
 * the host brings keys that another process has made. */
#include "kem.h"

#define MOST_RETIMINGS 3
#define WARM_UP_ROW OPERATIONS
/* Each call's share of the pool. It is no power of two, so that calls which draw more than their
 * share still start on different bytes. */
#define CALL_POOL_BYTES (POOL_BYTES / MAX_CALLS / (OPERATIONS + 1) - 8)

/* A public key to encapsulate to, and another secret key with a ciphertext for it. */
typedef struct {
  _Alignas(64) uint8_t pk[PK_BYTES];
  _Alignas(64) uint8_t sk[SK_BYTES];
  _Alignas(64) uint8_t ct[CT_BYTES];
} inputs;

typedef struct {
  inputs made;
  _Alignas(64) uint8_t sent[SS_BYTES];
  _Alignas(64) uint8_t received[SS_BYTES];
} outputs;

/* Every call works here. */
static inputs in;
static outputs out;

static void receive_inputs(inputs *to)
{
  platform_receive(to->pk, PK_BYTES);
  platform_receive(to->sk, SK_BYTES);
  platform_receive(to->ct, CT_BYTES);
}

static void send_outputs(const outputs *from)
{
  platform_send(from->made.pk, PK_BYTES);
  platform_send(from->made.sk, SK_BYTES);
  platform_send(from->made.ct, CT_BYTES);
  platform_send(from->sent, SS_BYTES);
  platform_send(from->received, SS_BYTES);
}

static inline int invoke(unsigned operation, const inputs *given)
{
  switch (operation) {
  case KEYGEN:
    return crypto_kem_keypair(out.made.pk, out.made.sk);
  case ENCAPS:
    return crypto_kem_enc(out.made.ct, out.sent, given->pk);
  default:
    return crypto_kem_dec(out.received, given->ct, given->sk);
  }
}

/* Each call has its own place in the pool, so that it can be repeated and gets the same bytes in
 * every program. */
static size_t place_in_pool(unsigned row, size_t exchange)
{
  return (row * MAX_CALLS + exchange % MAX_CALLS) * CALL_POOL_BYTES;
}

/* Make whole exchanges on keys of this process. A loop of one operation can put a core into a slow
 * state that the probes do not see. */
static void warm_up(series_request asked)
{
  size_t exchange = 0;
  WARM_UP(asked, {
    pool_used = place_in_pool(WARM_UP_ROW, exchange++);
    for (unsigned operation = 0; operation < OPERATIONS; operation++) {
      invoke(operation, &out.made);
    }
  });
}

/* Time the calls of one exchange, one after another. False if one of them did not return 0. */
static bool time_exchange(const inputs *given, size_t exchange, uint64_t readings[OPERATIONS])
{
  in = *given;
  /* Keep the harness's own cache misses and pending stores out of the readings. They would cost a
   * short call up to 5%, by an amount that differs from job to job. */
  for (unsigned operation = 0; operation < OPERATIONS; operation++) {
    for (size_t at = 0; at < CALL_POOL_BYTES; at += 64) {
      __builtin_prefetch(pool + place_in_pool(operation, exchange) + at);
    }
  }
  for (unsigned operation = 0; operation < OPERATIONS; operation++) {
    pool_used = place_in_pool(operation, exchange);
    __atomic_thread_fence(__ATOMIC_SEQ_CST);
    const uint64_t start = platform_counter();
    const int code = invoke(operation, &in);
    readings[operation] = platform_counter() - start;
    if (!succeeded(operation, code)) {
      return false;
    }
  }
  return true;
}

static bool clearly_slower(uint64_t reading, uint64_t other)
{
  return reading > other + other / 16;
}

/* Repeat an exchange while one of its calls looks slow: a slow input is slow again, and an
 * interrupted call is not. The code has now seen the keys, so no time counts as less than the
 * `fastest` on fresh ones. */
static bool confirm(const inputs *given, size_t exchange, const uint64_t *fastest, series *timed)
{
  bool settled[OPERATIONS] = {false};
  for (int left = MOST_RETIMINGS; left > 0; left--) {
    bool repeats = false;
    for (unsigned call = 0; call < OPERATIONS; call++) {
      settled[call] |= !clearly_slower(timed[call].confirmed[exchange], fastest[call]);
      repeats |= !settled[call];
    }
    uint64_t again[OPERATIONS];
    if (!repeats || !time_exchange(given, exchange, again)) {
      return !repeats;
    }
    for (unsigned call = 0; call < OPERATIONS; call++) {
      uint64_t *const best = &timed[call].confirmed[exchange];
      if (!settled[call] && clearly_slower(*best, again[call])) {
        *best = again[call] > fastest[call] ? again[call] : fastest[call];
      } else {
        settled[call] |= !clearly_slower(again[call], *best);
      }
    }
  }
  return true;
}

/* Reply with a series for each call of an exchange, and then the outputs of every exchange. */
void time_block(void)
{
  static inputs given[MAX_CALLS];
  static outputs saved[MAX_CALLS];
  uint64_t seed, fastest[OPERATIONS], readings[OPERATIONS];
  series_request asked;
  series timed[OPERATIONS] = {0};
  platform_receive(&seed, sizeof seed);
  platform_receive(&asked, sizeof asked);
  for (size_t i = 0; i < asked.readings; i++) {
    receive_inputs(&given[i]);
    saved[i] = out; /* so that no page fault comes between two readings */
  }

  fill_pool(seed);
  memset(fastest, 0xFF, sizeof fastest);
  warm_up(asked);
  core_probe probe = platform_probe();
  for (size_t i = 0; i < asked.readings; i++) {
    if (!time_exchange(&given[i], i, readings)) {
      return;
    }
    const core_probe before = probe;
    probe = platform_probe();
    saved[i] = out;
    for (unsigned call = 0; call < OPERATIONS; call++) {
      timed[call].readings[i] = timed[call].confirmed[i] = readings[call];
      timed[call].probes[i] = before;
      timed[call].probes[i + 1] = probe;
      fastest[call] = readings[call] < fastest[call] ? readings[call] : fastest[call];
    }
  }
  for (size_t i = 0; i < asked.readings; i++) {
    if (!confirm(&given[i], i, fastest, timed)) {
      return;
    }
  }

  const size_t output_bytes = PK_BYTES + SK_BYTES + CT_BYTES + 2 * SS_BYTES;
  send_header(REPLY_DONE, sizeof timed + asked.readings * output_bytes);
  platform_send(timed, sizeof timed);
  for (size_t i = 0; i < asked.readings; i++) {
    send_outputs(&saved[i]);
  }
}

/* The host names a function of the code under test by its distance from harness_serve(). */
static uintptr_t function_at(int64_t distance)
{
  return (uintptr_t)harness_serve + (uintptr_t)distance;
}

/* Make one call, which may refuse its inputs. Reply with its heap, its stack, or how often it has
 * called a function. */
void observe_call(void)
{
  static const kem_call calls[OPERATIONS] = {
      {(void (*)(void))crypto_kem_keypair, {out.made.pk, out.made.sk, NULL}},
      {(void (*)(void))crypto_kem_enc, {out.made.ct, out.sent, in.pk}},
      {(void (*)(void))crypto_kem_dec, {out.received, in.ct, in.sk}},
  };
  enum { HEAP, STACK, CALLS };
  struct {
    uint64_t seed;
    int64_t function;
    uint16_t quantity, operation;
    uint32_t trial;
  } asked;
  platform_receive(&asked, sizeof asked);
  receive_inputs(&in);

  fill_pool(asked.seed);
  uint64_t found;
  if (asked.quantity == HEAP) {
    platform_heap_begin(0);
    invoke(asked.operation, &in);
    found = platform_heap_end();
  } else if (asked.quantity == STACK) {
    found = platform_stack_depth(&calls[asked.operation], asked.trial);
  } else {
    platform_calls_begin(function_at(asked.function));
    invoke(asked.operation, &in);
    found = platform_calls_end();
  }
  send_message(REPLY_DONE, &found, sizeof found);
}

/* Time a permutation, which takes one or two pointers to states. */
void time_function(void)
{
  static _Alignas(64) uint8_t states[2][2048];
  int64_t distance;
  platform_receive(&distance, sizeof distance);
  const uintptr_t function = function_at(distance);
  TIME_REPEATEDLY(((void (*)(void *, void *))function)(states[0], states[1]));
}
