/* A Unicorn hook that prices each instruction and keeps a call tree. It runs on the host.
 *
 * Unicorn's memory hooks corrupt IT blocks, so addresses are worked out from the registers. A code
 * hook misses the instructions that an IT block skips, so gaps are filled in afterwards. */
#include <stdbool.h>
#include <stdint.h>

#include <unicorn/unicorn.h>

#include "flow.h"

#define LEAST_SP 0x1F000000 /* below this, code is using sp to hold data */

static const instruction *at(const tracer *t, uint32_t address)
{
  static const instruction none;
  return address - t->origin < t->length ? &t->table[(address - t->origin) / 2] : &none;
}

static void charge(tracer *t, int32_t cycles)
{
  for (int profile = 0; profile < PROFILES; profile++) {
    t->nodes[t->current].cycles[profile] += (uint64_t)cycles;
  }
  t->clock += (uint64_t)cycles;
}

/* Go to the function under `parent`. Recursion, and what a full tree cannot hold, stay there. */
static void enter(tracer *t, int32_t parent, int32_t function)
{
  int32_t found = t->nodes[parent].function == function ? parent : t->nodes[parent].first_child;
  while (found != 0 && t->nodes[found].function != function) {
    found = t->nodes[found].next_sibling;
  }
  if (found == 0 && t->node_count < MAX_NODES) {
    found = t->node_count++;
    t->nodes[found] = (node){function, parent, 0, t->nodes[parent].first_child, {0}, 0, 0, 0, 0};
    t->nodes[parent].first_child = found;
  }
  t->current = found != 0 ? found : parent;
  t->nodes[t->current].calls += t->current != parent;
}

static void follow_branch(tracer *t, const instruction *branch, uint32_t target)
{
  const int32_t function = at(t, target)->function;
  const frame *const top = &t->frames[t->depth];
  if (branch->is_call && t->depth + 1 < MAX_DEPTH) {
    const int32_t caller = t->current;
    enter(t, caller, function);
    t->frames[++t->depth] = (frame){t->last + (uint32_t)branch->size, caller, t->current};
  } else if (t->depth > 0 && target == top->return_address) {
    t->current = top->caller;
    t->depth--;
  } else if (function != t->nodes[t->current].function) {
    enter(t, top->callee, function); /* a tail call */
  }
}

static void note_address(tracer *t, uint32_t address)
{
  node *const owner = &t->nodes[t->current];
  owner->digest = (owner->digest ^ address) * 0x100000001B3u;
}

/* Return the address that the instruction uses. */
static uint32_t check_data(uc_engine *uc, tracer *t, const instruction *this)
{
  uint32_t base = 0, index = 0;
  uc_reg_read(uc, this->base, &base);
  if (this->index != 0) {
    uc_reg_read(uc, this->index, &index);
  }
  const uint32_t address = base + (index << this->shift) + (uint32_t)this->offset;
  note_address(t, address);
  if (address % (uint32_t)this->width == 0) {
    return address;
  }
  charge(t, this->width == 4 && address % 2 != 0 ? 2 : 1);
  if (this->must_be_aligned) {
    t->problem = PROBLEM_UNALIGNED;
    uc_emu_stop(uc);
  }
  return address;
}

/* Note the stack pointer, after the last instruction has moved it. */
static void follow_sp(uc_engine *uc, tracer *t)
{
  const uint32_t sp = value_of(uc, UC_ARM_REG_SP);
  if (sp >= LEAST_SP && sp < t->lowest_sp) {
    t->lowest_sp = sp;
    t->lowest_at = t->last;
  }
  if (t->secrets && sp > t->sp) { /* what a finished frame held must not taint the next one */
    set_secrecy(t->secrets, t->sp, sp - t->sp, false);
  }
  t->sp = sp;
}

static void follow_secrets(uc_engine *uc, const tracer *t, uint32_t address, uint32_t data,
                           bool runs)
{
  int32_t depth = t->depth;
  while (depth > 0 && t->frames[depth].return_address > t->secrets->code_end) {
    depth--;
  }
  const uint32_t caller = depth > 0 ? t->frames[depth].return_address - 2 : 0;
  const instruction *const this = at(t, address);
  const flow_step *const step = &t->secrets->steps[(address - t->origin) / 2];
  follow(uc, t->secrets,
         &(event){step, address, caller, data, (uint32_t)this->width, runs, this->taken != 0});
}

static void on_instruction(uc_engine *uc, uint64_t wide_address, uint32_t size, void *context)
{
  (void)size;
  tracer *const t = context;
  const uint32_t address = (uint32_t)wide_address;
  const instruction *const this = at(t, address), *const before = at(t, t->last);
  if (this->size == 0) {
    t->problem = PROBLEM_NOT_CODE;
    uc_emu_stop(uc);
    return;
  }

  if (before->moves_sp) {
    follow_sp(uc, t);
  }
  uint32_t next = t->last + (uint32_t)before->size;
  const bool jumped = before->taken != 0 && address != next;
  if (jumped) {
    charge(t, before->taken);
    follow_branch(t, before, address);
  } else {
    for (; next < address && at(t, next)->size != 0; next += (uint32_t)at(t, next)->size) {
      charge(t, 1);
      t->nodes[t->current].instructions++;
      note_address(t, next); /* a skipped instruction takes its cycle, so it is no branch */
      if (t->secrets) {
        follow_secrets(uc, t, next, 0, false);
      }
    }
  }

  const int32_t *const cycles = jumped ? this->after_branch : this->in_line;
  node *const owner = &t->nodes[t->current];
  for (int profile = 0; profile < PROFILES; profile++) {
    owner->cycles[profile] += (uint64_t)cycles[profile];
  }
  t->clock += (uint64_t)cycles[0];
  owner->instructions++;
  owner->unmodelled += (uint64_t)this->is_unmodelled;
  note_address(t, address);
  t->last = address;
  const uint32_t data = this->base != 0 ? check_data(uc, t, this) : 0;
  if (t->secrets && !diverts(uc, t->secrets, address)) {
    follow_secrets(uc, t, address, data, true);
  }
}

/* Forget the tree and the secrets. Node 0 is the root, and stands for the function that is running.
 */
void tracer_clear(tracer *t)
{
  t->nodes[0] = (node){.function = -1};
  t->frames[0] = (frame){0};
  t->node_count = 1;
  t->current = t->depth = 0;
  t->secrets = NULL;
  t->lowest_sp = UINT32_MAX;
}

int tracer_attach(void *uc, tracer *t, uint32_t flash_bytes)
{
  uc_hook hook;
  tracer_clear(t);
  return uc_hook_add(uc, &hook, UC_HOOK_CODE, (void *)on_instruction, t, (uint64_t)t->origin,
                     (uint64_t)t->origin + flash_bytes - 1);
}
