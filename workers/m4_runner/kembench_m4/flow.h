/* Follows secrets through registers, flags and RAM, and notes each branch, address and division
 * that they reach. It is part of tracer.c, and following.py describes the instructions.
 *
 * A register or a byte is secret as a whole. Only loads, stores and copies keep a register's low
 * bytes public, since compilers move a short struct as a word, with leftovers above it. Bytes that
 * equal eight bytes in a row of a public output stop being secret when they are loaded. */
#ifndef KEMBENCH_FLOW_H
#define KEMBENCH_FLOW_H

#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include <unicorn/unicorn.h>

#include "tracer.h"

#define CORE_REGISTERS 15
#define ZERO_FLAG (1ull << 47)

/* An instruction that is about to run, or that an IT block skips. */
typedef struct {
  const flow_step *step;
  uint32_t address, caller, data, width;
  bool runs, can_branch;
} event;

static void fold_into(site *s, uint32_t value)
{
  s->digest = (s->digest + value + 1) * 0x100000001B3u;
}

static site *note_site(flow *f, const event *e, uint32_t kind, uint32_t value)
{
  site *s = f->sites;
  while (s < f->sites + f->site_count && (s->address != e->address || s->kind != kind)) {
    s++;
  }
  if (s == f->sites + MAX_SITES) {
    return NULL;
  }
  if (s == f->sites + f->site_count) {
    *s = (site){e->address, e->caller, kind, value, 0};
    f->site_count++;
  }
  fold_into(s, value);
  return s;
}

static uint8_t *secrecy(const flow *f, uint32_t address, uint32_t length)
{
  const uint32_t offset = address - f->ram_start;
  return offset < f->ram_bytes && length <= f->ram_bytes - offset ? f->secret + offset : NULL;
}

static void set_secrecy(const flow *f, uint32_t address, uint32_t length, bool is_secret)
{
  uint8_t *const bytes = secrecy(f, address, length);
  for (uint32_t i = 0; bytes && i < length; i++) {
    bytes[i] = (bytes[i] & ALWAYS_SECRET) | is_secret;
  }
}

static int compare_windows(const void *a, const void *b)
{
  const uint64_t x = *(const uint64_t *)a, y = *(const uint64_t *)b;
  return (x > y) - (x < y);
}

static bool release_if_public(uc_engine *uc, const flow *f, uint32_t address)
{
  uint64_t window;
  uint8_t *const bytes = secrecy(f, address, WINDOW);
  return bytes && uc_mem_read(uc, address, &window, WINDOW) == UC_ERR_OK &&
         bsearch(&window, f->windows, f->window_count, WINDOW, compare_windows) &&
         memset(bytes, 0, WINDOW);
}

static bool loads_a_secret(uc_engine *uc, const flow *f, uint32_t address, uint32_t width)
{
  const uint8_t *const bytes = secrecy(f, address, width);
  uint8_t any = 0;
  for (uint32_t i = 0; bytes && i < width; i++) {
    any |= bytes[i];
  }
  return any && !release_if_public(uc, f, address) &&
         !release_if_public(uc, f, address + width - WINDOW);
}

static uint32_t value_of(uc_engine *uc, int32_t name)
{
  uint32_t value = 0;
  uc_reg_read(uc, name, &value);
  return value;
}

static void follow_transfer(uc_engine *uc, flow *f, const event *e, bool is_tainted)
{
  const flow_step *const step = e->step;
  uint32_t address = e->data + (uint32_t)step->first_byte;
  if (step->kind == STEP_STORE && address >= f->static_start && address < f->static_end) {
    note_site(f, e, SITE_STATIC_WRITE, address);
  }
  for (int32_t i = 0; i < step->moved_count; i++, address += 4) {
    const uint64_t bit = (uint64_t)(step->moved[i] != NOWHERE) << step->moved[i];
    uint8_t *const low = &f->public_low[step->moved[i]];
    if (step->kind == STEP_STORE) {
      set_secrecy(f, address, e->width, is_tainted || f->registers & bit);
      set_secrecy(f, address, is_tainted ? 0 : *low < e->width ? *low : e->width, false);
    } else if (is_tainted || loads_a_secret(uc, f, address, e->width)) {
      f->registers |= bit;
      for (*low = 0; !is_tainted && !*secrecy(f, address + *low, 1);) {
        ++*low; /* it stops within the load, which has a secret byte */
      }
    } else {
      f->registers &= ~bit;
    }
  }
}

/* Note what decides a branch. That differs with the secret even if few secrets take the branch. */
static void note_condition(uc_engine *uc, flow *f, const event *e, uint64_t registers)
{
  for (int32_t n = 0; n < CORE_REGISTERS; n++) {
    if (registers & f->registers & 1u << n) {
      note_site(f, e, SITE_CONDITION, value_of(uc, n == 14 ? UC_ARM_REG_LR : UC_ARM_REG_R0 + n));
    }
  }
}

/* Say whether the instruction is not to run, because the call goes elsewhere or ends here. */
static bool diverts(uc_engine *uc, flow *f, uint32_t address)
{
  if (f->steps_left != 0 && --f->steps_left == 0) {
    uc_emu_stop(uc);
    return true;
  }
  if (address != f->forced_at) {
    return false;
  }
  f->forced_at = 0;
  uc_reg_write(uc, UC_ARM_REG_PC, &(uint32_t){f->forced_target | 1});
  return true;
}

static void forget_public_bytes(flow *f, uint64_t registers)
{
  for (; registers; registers &= registers - 1) {
    f->public_low[__builtin_ctzll(registers)] = 0;
  }
}

static void follow(uc_engine *uc, flow *f, const event *e)
{
  const flow_step *const step = e->step;
  if (f->open_branch) {
    fold_into(f->open_branch, e->address);
    f->open_branch = NULL;
  }
  f->registers &= ~step->made_public;
  if (step->public_bytes[0]) {
    set_secrecy(f, value_of(uc, step->public_bytes[0]), value_of(uc, step->public_bytes[1]), false);
  }

  const uint64_t before = f->registers;
  const bool is_chosen = before & step->condition, is_steered = e->runs && before & step->steering;
  const bool transfers = step->kind == STEP_LOAD || step->kind == STEP_STORE;
  if (transfers && is_steered) {
    note_site(f, e, SITE_INDEX, e->data);
  }
  /* Arithmetic takes its cycle whether it is skipped or not, but these do not. */
  if ((is_chosen && (step->kind != STEP_OTHER || e->can_branch)) || (is_steered && !transfers)) {
    note_condition(uc, f, e, is_chosen ? f->flag_sources : step->steering);
    f->open_branch = note_site(f, e, SITE_BRANCH, e->runs);
  }
  const uint8_t low = step->copied_bytes && !is_chosen ? f->public_low[step->source] : 0;
  forget_public_bytes(f, step->writes[0] | step->writes[1]);
  if (!e->runs) {
    f->registers |= is_chosen ? step->writes[0] | step->writes[1] : 0;
    return;
  }
  if (transfers) {
    follow_transfer(uc, f, e, is_chosen || is_steered);
  } else if (step->kind == STEP_DIVISION) {
    const uint32_t both = 3 * value_of(uc, step->operands[0]) + value_of(uc, step->operands[1]);
    note_site(f, e, before & step->reads[0] ? SITE_DIVISION : SITE_PUBLIC_DIVISION, both);
  }
  if (step->writes[0] & ZERO_FLAG) {
    /* The result, or else what was compared. A test of some bits says nothing of the others. */
    const uint64_t results = step->writes[0] & ((1u << CORE_REGISTERS) - 1);
    f->flag_sources = results || step->merges ? results : step->reads[0];
  }
  for (int part = 0; part < 2; part++) {
    f->registers &= ~step->writes[part] | step->merges;
    f->registers |= is_chosen || before & step->reads[part] ? step->writes[part] : 0;
  }
  if (low && low >= step->copied_bytes) {
    f->registers &= ~step->writes[0];
  } else if (low && step->copied_bytes == WHOLE_REGISTER) {
    f->public_low[step->result] = low;
  }
}

#endif
