/* The memory of one operation, and the schedules that name its parts.
 * tools/ml_kem_schedule_tables.py lists each operation's hashes. */
#ifndef MLKEM_WORKSPACE_H
#define MLKEM_WORKSPACE_H

#include "lattice.h"

/* All that an operation with a prepared key needs. */
typedef struct {
  hash_memory hashes;
  operation op;
} short_workspace;

typedef struct {
  hash_memory hashes;
  operation op;
  uint8_t key_hash[DIGEST_ROOM], ek[PUBLIC_KEY_BYTES]; /* where the long input is z || ct */
  union { /* Entries are sampled in turn, each over bytes that have been read. */
    public_key key;
    struct {
      uint8_t before_entries[K * sizeof(poly) + SAMPLING_GAP];
      uint8_t entry_bytes[ENTRIES][ENTRY_ROOM];
    };
  };
} workspace;

#include "schedules.h"

static inline void sample_entries(workspace *w, int first, int count)
{
  for (int i = first; i < first + count; i++) {
    poly_uniform(&w->key.matrix[i], w->entry_bytes[i]);
  }
}

#endif
