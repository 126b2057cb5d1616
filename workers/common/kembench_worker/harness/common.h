/* What the harnesses share. protocol.py is the other end.
 *
 * A message is a 32-bit kind, a 32-bit length and that many bytes. Numbers are little-endian. */
#ifndef KEMBENCH_HARNESS_COMMON_H
#define KEMBENCH_HARNESS_COMMON_H

#include <stdbool.h>
#include <string.h>

#include "platform.h"

enum {
  REPLY_READY,
  REPLY_DONE,
  REPLY_NEED_RANDOM,
  REPLY_RETURN_CODE,
  REPLY_OVERRUN,
  REPLY_LOST_REGISTERS
};

#define MAX_CALLS 16 /* readings of one operation in a block */

/* The host's request for one operation's readings. */
typedef struct {
  uint32_t readings; /* at most MAX_CALLS */
  uint32_t repeats;  /* calls in each reading */
  uint32_t warm_up_nanoseconds;
} series_request;

/* The answer. Reading i was taken between probes i and i + 1. */
typedef struct {
  uint64_t readings[MAX_CALLS];
  uint64_t confirmed[MAX_CALLS]; /* the same, unless a second timing showed an interrupt */
  core_probe probes[MAX_CALLS + 1];
} series;

/* Execute the statement, untimed, until the warm-up that the host asked for is over. */
#define WARM_UP(asked, statement)                                                                  \
  for (const uint64_t warm = platform_nanoseconds() + (asked).warm_up_nanoseconds;                 \
       platform_nanoseconds() < warm;) {                                                           \
    statement;                                                                                     \
  }

static inline void send_header(uint32_t kind, size_t length)
{
  const uint32_t header[2] = {kind, (uint32_t)length};
  platform_send(header, sizeof header);
}

static inline void send_message(uint32_t kind, const void *data, size_t length)
{
  send_header(kind, length);
  platform_send(data, length);
}

static inline void send_ready(void)
{
  const char *const counter = platform_counter_name(), *const libraries = platform_libraries();
  send_header(REPLY_READY, strlen(counter) + strlen(libraries));
  platform_send(counter, strlen(counter));
  platform_send(libraries, strlen(libraries));
}

static inline uint32_t receive_command(void)
{
  uint32_t header[2];
  platform_receive(header, sizeof header);
  return header[0];
}

/* SplitMix64. `length` is a multiple of 8. */
static inline void fill_from_seed(uint8_t *out, size_t length, uint64_t seed)
{
  for (size_t i = 0; i < length; i += sizeof seed) {
    uint64_t z = seed += 0x9E3779B97F4A7C15u;
    z = (z ^ (z >> 30)) * 0xBF58476D1CE4E5B9u;
    z = (z ^ (z >> 27)) * 0x94D049BB133111EBu;
    z ^= z >> 31;
    memcpy(out + i, &z, sizeof z);
  }
}

/* Answer a series_request for a statement that is too short for the counter, and that costs the
 * same each time. */
#define TIME_REPEATEDLY(statement)                                                                 \
  do {                                                                                             \
    series_request asked;                                                                          \
    series timed = {0};                                                                            \
    platform_receive(&asked, sizeof asked);                                                        \
    WARM_UP(asked, statement);                                                                     \
    timed.probes[0] = platform_probe();                                                            \
    for (uint32_t reading = 0; reading < asked.readings; reading++) {                              \
      const uint64_t start = platform_counter();                                                   \
      for (uint32_t left = asked.repeats; left > 0; left--) {                                      \
        statement;                                                                                 \
      }                                                                                            \
      timed.readings[reading] = timed.confirmed[reading] = platform_counter() - start;             \
      timed.probes[reading + 1] = platform_probe();                                                \
    }                                                                                              \
    send_message(REPLY_DONE, &timed, sizeof timed);                                                \
  } while (0)

#endif
