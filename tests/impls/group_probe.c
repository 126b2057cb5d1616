/* A group of hashes as a kernel. Message i is the input from byte i on. */
#include <string.h>

#include "hashing/together.h"
#include "kembench_kernel.h"

#define MOST 720
#define MESSAGES 11

typedef struct {
  uint16_t kind, count, length, out_length;
  uint8_t bytes[MOST + MESSAGES];
} request;

typedef struct {
  hash_memory hashes;
  request in;
  uint8_t out[MESSAGES][MOST + DIGEST_ROOM];
} probe;

static void load(void *work, const uint8_t *input)
{
  memset(work, 0xA5, sizeof(probe));
  memcpy(&((probe *)work)->in, input, sizeof(request));
}

static void run(void *work)
{
  probe *const w = work;
  const request *const r = &w->in;
  const sponge_kind kinds[] = {SHA3_256, SHA3_512, SHAKE128, SHAKE256};
  hash_group group = HASH_GROUP(&w->hashes, kinds[r->kind], r->length, r->out_length);
  for (int i = 0; i < r->count; i++) {
    const int tail_length = r->length & 7;
    const uint64_t tail = load_le(r->bytes + i + r->length - tail_length, (size_t)tail_length);
    hash_add(&group, w->out[i], r->bytes + i, (uint32_t)tail, tail_length);
  }
  hash_finish(&group);
}

static void store(uint8_t *output, void *work)
{
  for (int i = 0; i < MESSAGES; i++) {
    memcpy(output + MOST * i, ((probe *)work)->out[i], MOST);
  }
}

const kembench_kernel kembench_kernels[] = {
    {"group", sizeof(request), MESSAGES * MOST, load, run, store},
    {0},
};
