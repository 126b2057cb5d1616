/* Measures a KEM's calls. kem_meter.py is the other end.
 *
 * Code may keep what it has derived from a key. So no measured call gets a key of this process:
 * the host brings keys that another process has made. */
#include "kem.h"

#define MOST_RETIMINGS 3
#define MOST_STEPS 5 /* calls in an exchange, which are that many with prepared keys */
#define BATCH 8
#define MOST_INPUTS (4 * BATCH)
#define WARM_UP_ROW OPERATIONS
/* Each call's share of the pool. It is no power of two, so that calls which draw more than their
 * share still start on different bytes. */
#define CALL_POOL_BYTES (POOL_BYTES / MAX_CALLS / (OPERATIONS + 1) - 8)

/* A public key to encapsulate to, and another secret key with a ciphertext for it. */
typedef struct {
  uint8_t pk[PK_BYTES], sk[SK_BYTES], ct[CT_BYTES];
} inputs;

typedef struct {
  inputs made;
  uint8_t sent[SS_BYTES], received[SS_BYTES];
} outputs;

typedef struct {
  _Alignas(64) uint8_t pk[BATCH][PK_BYTES];
  _Alignas(64) uint8_t sk[BATCH][SK_BYTES];
  _Alignas(64) uint8_t ct[BATCH][CT_BYTES];
  _Alignas(64) uint8_t ss[BATCH][SS_BYTES];
} arrays;

/* Every call works here. Decapsulation writes its secret beside its inputs. */
static arrays in, out;
static uint8_t *prepared_pk, *prepared_sk;

/* The calls that make an exchange, each of `count` operations. */
static struct {
  uint32_t count, steps, functions[MOST_STEPS];
} plan;

static void load(const inputs *from, size_t count)
{
  for (size_t i = 0; i < count; i++) {
    memcpy(in.pk[i], from[i].pk, PK_BYTES);
    memcpy(in.sk[i], from[i].sk, SK_BYTES);
    memcpy(in.ct[i], from[i].ct, CT_BYTES);
  }
}

static void save(outputs *to, size_t count)
{
  for (size_t i = 0; i < count; i++) {
    memcpy(to[i].made.pk, out.pk[i], PK_BYTES);
    memcpy(to[i].made.sk, out.sk[i], SK_BYTES);
    memcpy(to[i].made.ct, out.ct[i], CT_BYTES);
    memcpy(to[i].sent, out.ss[i], SS_BYTES);
    memcpy(to[i].received, in.ss[i], SS_BYTES);
  }
}

static uint8_t *room_for(uint8_t **prepared, unsigned size_function)
{
  if (!*prepared) {
    const kem_call size = call_of(size_function, (void *[3]){NULL}, 1);
    *prepared = reserve(NULL, (size_t)make_call(&size));
  }
  return *prepared;
}

static kem_call call_on(unsigned function, arrays *given, size_t count)
{
  void *pk = given->pk, *sk = given->sk;
  switch (function) {
  case KEYGEN:
  case KEYGEN_BATCH:
    return call_of(function, (void *[3]){out.pk, out.sk}, count);
  case PREPARE_PK:
    return call_of(function, (void *[3]){room_for(&prepared_pk, PREPARED_PK_BYTES), pk}, 1);
  case PREPARE_SK:
    return call_of(function, (void *[3]){room_for(&prepared_sk, PREPARED_SK_BYTES), sk}, 1);
  case ENCAPS_PREPARED:
    return call_of(function, (void *[3]){out.ct, out.ss, prepared_pk}, 1);
  case DECAPS_PREPARED:
    return call_of(function, (void *[3]){in.ss, given->ct, prepared_sk}, 1);
  case ENCAPS:
  case ENCAPS_BATCH:
    return call_of(function, (void *[3]){out.ct, out.ss, pk}, count);
  default:
    return call_of(function, (void *[3]){in.ss, given->ct, sk}, count);
  }
}

/* Each call has its own place in the pool, so that it can be repeated and gets the same bytes in
 * every program. */
static size_t place_in_pool(unsigned row, size_t exchange)
{
  const size_t spacing = plan.count > 1 ? MAX_CALLS * BATCH / MOST_INPUTS : 1;
  return (row * MAX_CALLS + exchange * spacing % MAX_CALLS) * CALL_POOL_BYTES;
}

/* Make whole exchanges on keys of this process. A loop of one operation can put a core into a slow
 * state that the probes do not see. */
static void warm_up(series_request asked)
{
  size_t exchange = 0;
  WARM_UP(asked, {
    pool_used = place_in_pool(WARM_UP_ROW, exchange++);
    for (unsigned step = 0; step < plan.steps; step++) {
      const kem_call call = call_on(plan.functions[step], &out, plan.count);
      make_call(&call);
    }
  });
}

/* Time the calls of one exchange, one after another. False if one of them did not return 0. */
static bool time_exchange(const inputs *given, size_t exchange, uint64_t readings[MOST_STEPS])
{
  load(given + exchange * plan.count, plan.count);
  /* Keep the harness's own cache misses and pending stores out of the readings. They would cost a
   * short call up to 5%, by an amount that differs from job to job. */
  for (unsigned row = 0; row < OPERATIONS; row++) {
    for (size_t at = 0; at < CALL_POOL_BYTES; at += 64) {
      __builtin_prefetch(pool + place_in_pool(row, exchange) + at);
    }
  }
  for (unsigned step = 0; step < plan.steps; step++) {
    const kem_call call = call_on(plan.functions[step], &in, plan.count);
    pool_used = place_in_pool(step % OPERATIONS, exchange);
    __atomic_thread_fence(__ATOMIC_SEQ_CST);
    const uint64_t start = platform_counter();
    const int code = make_call(&call);
    readings[step] = platform_counter() - start;
    if (!succeeded(plan.functions[step], code)) {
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
  bool settled[MOST_STEPS] = {false};
  for (int left = MOST_RETIMINGS; left > 0; left--) {
    bool repeats = false;
    for (unsigned call = 0; call < plan.steps; call++) {
      settled[call] |= !clearly_slower(timed[call].confirmed[exchange], fastest[call]);
      repeats |= !settled[call];
    }
    uint64_t again[MOST_STEPS];
    if (!repeats || !time_exchange(given, exchange, again)) {
      return !repeats;
    }
    for (unsigned call = 0; call < plan.steps; call++) {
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
  static inputs given[MOST_INPUTS];
  static outputs saved[MOST_INPUTS];
  uint64_t seed, fastest[MOST_STEPS], readings[MOST_STEPS];
  series_request asked;
  series timed[MOST_STEPS] = {0};
  platform_receive(&seed, sizeof seed);
  platform_receive(&asked, sizeof asked);
  platform_receive(&plan, sizeof plan);
  const size_t operations = asked.readings * plan.count;
  platform_receive(given, operations * sizeof *given);
  memset(saved, 0, operations * sizeof *saved); /* so that no page fault comes between readings */
  load(given, plan.count);

  fill_pool(seed);
  memset(fastest, 0xFF, sizeof fastest);
  warm_up(asked);
  core_probe probe = platform_probe();
  for (size_t i = 0; i < asked.readings; i++) {
    if (!time_exchange(given, i, readings)) {
      return;
    }
    const core_probe before = probe;
    probe = platform_probe();
    save(&saved[i * plan.count], plan.count);
    for (unsigned call = 0; call < plan.steps; call++) {
      timed[call].readings[i] = timed[call].confirmed[i] = readings[call];
      timed[call].probes[i] = before;
      timed[call].probes[i + 1] = probe;
      fastest[call] = readings[call] < fastest[call] ? readings[call] : fastest[call];
    }
  }
  for (size_t i = 0; i < asked.readings; i++) {
    if (!confirm(given, i, fastest, timed)) {
      return;
    }
  }

  send_header(REPLY_DONE, plan.steps * sizeof *timed + operations * sizeof *saved);
  platform_send(timed, plan.steps * sizeof *timed);
  platform_send(saved, operations * sizeof *saved);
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
  static inputs given;
  enum { HEAP, STACK, CALLS };
  struct {
    uint64_t seed;
    int64_t function;
    uint16_t quantity, operation;
    uint32_t trial;
  } asked;
  platform_receive(&asked, sizeof asked);
  platform_receive(&given, sizeof given);
  load(&given, 1);
  const kem_call call = call_on(asked.operation, &in, 1);

  fill_pool(asked.seed);
  uint64_t found;
  if (asked.quantity == HEAP) {
    platform_heap_begin(0);
    make_call(&call);
    found = platform_heap_end();
  } else if (asked.quantity == STACK) {
    found = platform_stack_depth(&call, asked.trial);
  } else {
    platform_calls_begin(function_at(asked.function));
    make_call(&call);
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
