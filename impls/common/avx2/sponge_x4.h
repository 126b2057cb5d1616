/* Independent hashes, four at a time. Lengths are public, and everything else may be secret. */
#ifndef KEMBENCH_SPONGE_X4_H
#define KEMBENCH_SPONGE_X4_H

#include "sponge.h"

/* A lane takes the next job as soon as it is free, so long jobs should come first. */
void sponge_x4(const hash_job *jobs, size_t count);

#endif
