/* What tracer.c shares with tracer.py and following.py. cffi reads this file too, so it includes
 * nothing, and its macros are plain numbers. */
#define PROFILES 2
#define MAX_NODES 2048
#define MAX_DEPTH 256
#define MAX_SITES 512
#define WINDOW 8
#define WHOLE_REGISTER 5 /* as copied_bytes, it marks a plain move */
#define NOWHERE 63       /* the bit of the registers that hold no secret */

enum { STEP_OTHER, STEP_LOAD, STEP_STORE, STEP_DIVISION };
enum {
  SITE_BRANCH,
  SITE_INDEX,
  SITE_DIVISION,
  SITE_PUBLIC_DIVISION,
  SITE_STATIC_WRITE,
  SITE_CONDITION
};
enum { SECRET = 1, ALWAYS_SECRET = 2 }; /* the second is for the pool, which each call refills */

/* Each set of registers and flags is a mask. */
typedef struct {
  uint64_t reads[2], writes[2];
  uint64_t merges;      /* flags that may keep their value */
  uint64_t condition;   /* flags that decide whether it runs */
  uint64_t steering;    /* registers of its address, or of where it branches to */
  uint64_t made_public; /* by a mark before it */
  int32_t kind, first_byte, moved_count;
  int32_t source, result;  /* the bits of the registers of a copy */
  int32_t copied_bytes;    /* how many low bytes of its source a copy reads, or else 0 */
  int32_t operands[2];     /* of a division, as Unicorn numbers them */
  int32_t public_bytes[2]; /* the registers with the start and the length of a mark */
  uint8_t moved[32];       /* the bits of the registers that it loads or stores, in order */
} flow_step;

typedef struct {
  uint32_t address, caller, kind, first_value;
  uint64_t digest; /* of all that it did */
} site;

typedef struct {
  const flow_step *steps; /* by halfword */
  uint8_t *secret;        /* by byte of RAM */
  const uint64_t *windows;
  uint64_t window_count, registers;
  uint32_t ram_start, ram_bytes, static_start, static_end, code_end, site_count;
  uint32_t forced_at, forced_target; /* a branch that goes there, the first time */
  uint64_t steps_left;               /* if it is not 0 */
  uint64_t flag_sources;             /* the registers that show what set the flags */
  uint8_t public_low[NOWHERE + 1];   /* how many low bytes of a secret register are public */
  site *open_branch;                 /* one that waits to see the next address */
  site sites[MAX_SITES];
} flow;

enum { PROBLEM_NONE, PROBLEM_NOT_CODE, PROBLEM_UNALIGNED };

typedef struct {
  int32_t size; /* 0 where no instruction starts */
  int32_t function;
  int32_t in_line[PROFILES], after_branch[PROFILES];
  int32_t taken; /* 0 unless it can branch */
  int32_t is_call, is_unmodelled, moves_sp;
  int32_t base, index, shift, offset; /* base is 0 unless it loads or stores through a register */
  int32_t width, must_be_aligned;
} instruction;

typedef struct {
  int32_t function, parent, first_child, next_sibling;
  uint64_t cycles[PROFILES], calls, instructions, unmodelled; /* without its callees */
  uint64_t digest; /* of every address that it ran, read or wrote */
} node;

typedef struct {
  uint32_t return_address;
  int32_t caller, callee;
} frame;

typedef struct {
  const instruction *table; /* by halfword */
  uint32_t origin, length;
  uint64_t clock; /* all cycles so far, in the first profile */
  uint32_t last;  /* the address of the instruction that ran last, or 0 */
  int32_t problem, current, node_count, depth;
  node nodes[MAX_NODES];
  frame frames[MAX_DEPTH];
  flow *secrets; /* NULL unless they are followed */
  uint32_t sp, lowest_sp, lowest_at;
} tracer;

void tracer_clear(tracer *t);
int tracer_attach(void *uc, tracer *t, uint32_t flash_bytes);
