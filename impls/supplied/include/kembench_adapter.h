/* NIST's three calls around a library whose own have another shape, in C or C++.
 *
 * The build defines these from the manifest, and then includes this file:
 *   KEMBENCH_pk_BYTES, _sk_BYTES, _ct_BYTES, _ss_BYTES
 *   KEMBENCH_KEYGEN, _ENCAPS, _DECAPS    expressions that are void, or 0 on success
 *   KEMBENCH_KEYGEN_COINS, _ENCAPS_COINS the random bytes that each takes as an argument
 *   KEMBENCH_INIT, KEMBENCH_SEED         if the manifest has them
 *   KEMBENCH_KEY_TYPE, _KEY_PUBLIC, _KEY_SECRET, _KEY_FREE, if the library keeps key objects */
#ifndef KEMBENCH_ADAPTER_H
#define KEMBENCH_ADAPTER_H

#include <string.h>

#include "crypto_declassify.h"

#define KEMBENCH_seed_BYTES 48
#define KEMBENCH_ARRAY(start, bytes) (*(uint8_t (*)[bytes])(start))

#ifdef __cplusplus
template <class Call> static inline int kembench_status(Call call)
{
  if constexpr (__is_same(decltype(call()), void)) {
    return call(), 0;
  } else {
    return (int)call();
  }
}
#define KEMBENCH_STATUS(...) kembench_status([&] { return __VA_ARGS__; })
extern "C" {
#else
#define KEMBENCH_STATUS(...)                                                                       \
  __builtin_choose_expr(__builtin_types_compatible_p(__typeof__(__VA_ARGS__), void),               \
                        ((__VA_ARGS__), 0), (__VA_ARGS__))
#endif

/* The library may declare randombytes in its own way, or define one. This is the harness's. */
int kembench_random(uint8_t *out, size_t length) __asm__("randombytes");

static inline void kembench_wipe(void *secret, size_t length)
{
  memset(secret, 0, length);
  __asm__ volatile("" : : "r"(secret) : "memory");
}

#ifdef KEMBENCH_INIT
static int kembench_started, kembench_start_status;

/* A program runs this as it loads, so that no figure includes it. Firmware does in a first call. */
#ifdef __linux__
__attribute__((constructor))
#endif
static void kembench_start(void)
{
  if (!kembench_started) {
    kembench_started = 1;
    kembench_start_status = KEMBENCH_STATUS(KEMBENCH_INIT);
  }
}
#define KEMBENCH_START() (kembench_start(), kembench_start_status)
#else
#define KEMBENCH_START() 0
#endif

#ifdef KEMBENCH_SEED
/* Seed the library's own generator from the harness's. A seed of zeros lets its stream go on, as
 * the programs that write known answers do between key generation and encapsulation. */
static int kembench_reseed(void)
{
  uint8_t seed[KEMBENCH_seed_BYTES], any = 0;
  uint64_t number = 0; /* the seed's last eight bytes, big-endian */
  int status = kembench_random(seed, sizeof seed);
  for (size_t i = 0; status == 0 && i < sizeof seed; i++) {
    any |= seed[i];
    number = number << 8 | seed[i];
  }
  int is_fresh = (any + 255) >> 8;
  crypto_declassify(&is_fresh, sizeof is_fresh);
  if (is_fresh) {
    status = KEMBENCH_STATUS(KEMBENCH_SEED);
  }
  kembench_wipe(seed, sizeof seed);
  return status;
}
#else
#define kembench_reseed() 0
#endif

#ifndef KEMBENCH_KEY_TYPE
#define KEMBENCH_NO_KEY_OBJECTS
#define KEMBENCH_KEY_TYPE char
#define KEMBENCH_KEY_PUBLIC 0
#define KEMBENCH_KEY_SECRET 0
#endif
#ifndef KEMBENCH_KEY_FREE
#define KEMBENCH_KEY_FREE 0
#endif
typedef KEMBENCH_KEY_TYPE kembench_key;

/* Each of these has `key`, a pointer to a key object that began as zeros. */

static inline int kembench_load_pk(kembench_key *key, const uint8_t *pk)
{
  return KEMBENCH_START() ?: KEMBENCH_STATUS(KEMBENCH_KEY_PUBLIC);
}

static inline int kembench_load_sk(kembench_key *key, const uint8_t *sk)
{
  return KEMBENCH_START() ?: KEMBENCH_STATUS(KEMBENCH_KEY_SECRET);
}

static inline void kembench_free(kembench_key *key)
{
  (void)(KEMBENCH_KEY_FREE);
}

/* Run a call with its random bytes, which come from one draw. */
#define KEMBENCH_WITH_COINS(bytes, call)                                                           \
  __extension__({                                                                                  \
    uint8_t coins[(bytes) ? (bytes) : 1];                                                          \
    int outcome = kembench_reseed() ?: (bytes) ? kembench_random(coins, bytes) : 0;                \
    outcome = outcome ?: KEMBENCH_STATUS(call);                                                    \
    kembench_wipe(coins, bytes);                                                                   \
    outcome;                                                                                       \
  })

static inline int kembench_encapsulate(kembench_key *key, uint8_t *ct, uint8_t *ss,
                                       const uint8_t *pk)
{
  return KEMBENCH_WITH_COINS(KEMBENCH_ENCAPS_COINS, KEMBENCH_ENCAPS);
}

static inline int kembench_decapsulate(kembench_key *key, uint8_t *ss, const uint8_t *ct,
                                       const uint8_t *sk)
{
  return KEMBENCH_STATUS(KEMBENCH_DECAPS);
}

/* The plain calls go from bytes to bytes, so they pay for making and freeing a key object. */

int kembench_keypair(uint8_t *pk, uint8_t *sk)
{
  kembench_key key[1] = {};
  const int status =
      KEMBENCH_START() ?: KEMBENCH_WITH_COINS(KEMBENCH_KEYGEN_COINS, KEMBENCH_KEYGEN);
  kembench_free(key);
  return status;
}

int kembench_enc(uint8_t *ct, uint8_t *ss, const uint8_t *pk)
{
  kembench_key key[1] = {};
  const int status = kembench_load_pk(key, pk) ?: kembench_encapsulate(key, ct, ss, pk);
  kembench_free(key);
  return status;
}

int kembench_dec(uint8_t *ss, const uint8_t *ct, const uint8_t *sk)
{
  kembench_key key[1] = {};
  const int status = kembench_load_sk(key, sk) ?: kembench_decapsulate(key, ss, ct, sk);
  kembench_free(key);
  return status;
}

#if !defined(KEMBENCH_NO_KEY_OBJECTS) && defined(__linux__)
/* A prepared key must be plain bytes, which can be moved and are never freed, and a library's key
 * object is neither. So the prepared key is a copy of the key, and each thread holds the object of
 * the last public and the last secret key that it prepared. Any other is loaded again. */
typedef struct {
  kembench_key key;
  int in_use, status;
} kembench_held;

#define KEMBENCH_PREPARING(kind)                                                                   \
  static __thread kembench_held kembench_held_##kind;                                              \
  static __thread uint8_t kembench_bytes_##kind[KEMBENCH_##kind##_BYTES];                          \
                                                                                                   \
  static int kembench_hold_##kind(const uint8_t *bytes)                                            \
  {                                                                                                \
    kembench_held *const held = &kembench_held_##kind;                                             \
    if (held->in_use) {                                                                            \
      kembench_free(&held->key);                                                                   \
    }                                                                                              \
    memset((void *)held, 0, sizeof *held);                                                         \
    memcpy(kembench_bytes_##kind, bytes, KEMBENCH_##kind##_BYTES);                                 \
    held->in_use = 1;                                                                              \
    return held->status = kembench_load_##kind(&held->key, kembench_bytes_##kind);                 \
  }                                                                                                \
                                                                                                   \
  static int kembench_find_##kind(const uint8_t *bytes)                                            \
  {                                                                                                \
    uint8_t difference = !kembench_held_##kind.in_use;                                             \
    for (size_t i = 0; i < KEMBENCH_##kind##_BYTES; i++) {                                         \
      difference |= bytes[i] ^ kembench_bytes_##kind[i];                                           \
    }                                                                                              \
    int is_another = (difference + 255) >> 8;                                                      \
    crypto_declassify(&is_another, sizeof is_another);                                             \
    return is_another ? kembench_hold_##kind(bytes) : kembench_held_##kind.status;                 \
  }                                                                                                \
                                                                                                   \
  size_t kembench_prepared_##kind##_bytes(void)                                                    \
  {                                                                                                \
    return KEMBENCH_##kind##_BYTES;                                                                \
  }                                                                                                \
                                                                                                   \
  int kembench_prepare_##kind(void *prepared, const uint8_t *bytes)                                \
  {                                                                                                \
    memcpy(prepared, bytes, KEMBENCH_##kind##_BYTES);                                              \
    return kembench_hold_##kind(bytes);                                                            \
  }

KEMBENCH_PREPARING(pk)
KEMBENCH_PREPARING(sk)

int kembench_enc_prepared(uint8_t *ct, uint8_t *ss, const uint8_t *pk)
{
  return kembench_find_pk(pk) ?: kembench_encapsulate(&kembench_held_pk.key, ct, ss, pk);
}

int kembench_dec_prepared(uint8_t *ss, const uint8_t *ct, const uint8_t *sk)
{
  return kembench_find_sk(sk) ?: kembench_decapsulate(&kembench_held_sk.key, ss, ct, sk);
}
#endif

#ifdef __cplusplus
}
#endif

#endif
