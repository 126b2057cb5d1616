#ifndef KEMBENCH_AES256_H
#define KEMBENCH_AES256_H

#include <stddef.h>
#include <stdint.h>

#define AES256_STREAM_LIMIT 1024

/* The start of the AES-256-CTR key stream, from a big-endian counter of 0. The key may be secret.
 * In: length <= AES256_STREAM_LIMIT */
void aes256_stream(uint8_t *out, size_t length, const uint8_t key[32]);

#endif
