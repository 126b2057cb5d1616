/* The KEM: the Fujisaki-Okamoto transform with implicit rejection. sk = packed secret || pk || z.
 * A function returns -1 if randombytes() fails. */
#include "pke.h"
#include "stack.h"

#define ENCRYPT pke_encrypt
#define PUBLIC_KEY_AT PK_OFFSET
#define Z_AT Z_OFFSET
#include "transform.h"

const kem_needs kembench_needs = {2 * SEED_BYTES, SEED_BYTES, KEYPAIR_STACK, ENCAPSULATION_STACK,
                                  DECAPSULATION_STACK};

/* KEM.KeyGen. It also returns -1 for coins whose f has no inverse. */
int kem_keypair(uint8_t *pk, uint8_t *sk, const uint8_t *coins)
{
  uint8_t seed[SEED_BYTES], noise[2 * NOISE_BYTES];
  do {
    if (draw(seed, SEED_BYTES, coins, 0)) {
      return -1;
    }
    hash_expand(noise, sizeof noise, seed, NULL);
    /* The branch reveals only that a seed was thrown away. */
    if (ct_declassify(pke_keygen(pk, sk, noise))) {
      copy_long(sk + PK_OFFSET, pk, PUBLIC_KEY_BYTES);
      return draw(sk + Z_OFFSET, SEED_BYTES, coins, SEED_BYTES) ? -1 : 0;
    }
  } while (coins == NULL);
  return -1;
}

int kem_encapsulate(uint8_t *ct, uint8_t *ss, const uint8_t *pk, const uint8_t *coins)
{
  return draw_and_encapsulate(ct, ss, pk, coins);
}

/* KEM.Decaps. */
int kem_decapsulate(uint8_t *ss, const uint8_t *ct, const uint8_t *sk)
{
  uint8_t message[MESSAGE_BYTES];
  pke_decrypt(message, sk, ct);
  accept_or_reject(ss, ct, sk, message);
  return 0;
}
