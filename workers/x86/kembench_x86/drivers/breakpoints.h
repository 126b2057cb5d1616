/* Breakpoints in the code under test, at the sites that memcheck.py lists in the file `plan`. */
#ifndef KEMBENCH_BREAKPOINTS_H
#define KEMBENCH_BREAKPOINTS_H

#include "driver.h"
#include "kembench_memcheck.h"

#include <signal.h>
#include <sys/mman.h>
#include <ucontext.h>

#define BREAKPOINT 0xCC
#define DISCARD_TRANSLATIONS (0x1002u - 0x4D430000u) /* as a request of Valgrind's core */

enum { KEYGEN, ENCAPS, DECAPS };

typedef struct {
  uint8_t *address;
  uint64_t is_division, length, is_relative; /* whether it has an operand relative to rip */
  uint64_t searches, original, hits;
} site;

static _Alignas(64) uint8_t pk[PK_BYTES], sk[SK_BYTES], ct[CT_BYTES], ss[SS_BYTES];
static uint64_t site_count, stretch_count, (*public_stretches)[2];
static site *sites; /* in the order of their addresses */

static void *read_array(FILE *file, uint64_t *count, size_t size)
{
  void *const array = fread(count, sizeof *count, 1, file) ? calloc(*count + 1, size) : NULL;
  if (!array || fread(array, size, *count, file) != *count) {
    abort();
  }
  return array;
}

static void read_plan(void (*on_trap)(int, siginfo_t *, void *))
{
  FILE *const plan = fopen("plan", "rb");
  public_stretches = read_array(plan, &stretch_count, sizeof *public_stretches);
  sites = read_array(plan, &site_count, sizeof *sites);
  for (site *s = sites; s < sites + site_count; s++) {
    if (mprotect((void *)((uintptr_t)s->address & -4096ul), 1,
                 PROT_READ | PROT_WRITE | PROT_EXEC)) {
      abort();
    }
    s->original = *s->address;
  }
  sigaction(SIGTRAP, &(struct sigaction){.sa_sigaction = on_trap, .sa_flags = SA_SIGINFO}, NULL);
}

static site *site_before(greg_t rip)
{
  size_t first = 0;
  for (size_t count = site_count; count > 1; count -= count / 2) {
    first += (uintptr_t)sites[first + count / 2].address < (uintptr_t)rip ? count / 2 : 0;
  }
  return &sites[first];
}

static void disarm(const site *s)
{
  *s->address = (uint8_t)s->original;
  kembench_mark(DISCARD_TRANSLATIONS, s->address, 1);
}

static void arm_all(int armed)
{
  for (site *s = sites; s < sites + site_count; s++) {
    *s->address = armed ? BREAKPOINT : (uint8_t)s->original;
  }
  if (site_count) {
    const size_t span = (size_t)(sites[site_count - 1].address - sites->address) + 1;
    kembench_mark(DISCARD_TRANSLATIONS, sites->address, span);
  }
}

static int invoke(int operation)
{
  return operation == KEYGEN   ? crypto_kem_keypair(pk, sk)
         : operation == ENCAPS ? crypto_kem_enc(ct, ss, pk)
                               : crypto_kem_dec(ss, ct, sk);
}

#endif
