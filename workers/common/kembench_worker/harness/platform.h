/* What the portable harness needs from a platform, and what it offers in return. */
#ifndef KEMBENCH_PLATFORM_H
#define KEMBENCH_PLATFORM_H

#include <stddef.h>
#include <stdint.h>

/* One call into the code under test. A function ignores the arguments beyond its own. */
typedef struct {
  void (*function)(void);
  void *arguments[4];
} kem_call;

/* Move exactly `length` bytes from or to the host. They do not return if the host is gone. */
void platform_receive(void *data, size_t length);
void platform_send(const void *data, size_t length);

/* The counter's name, which is stored with the samples, and its reading, which never decreases. */
const char *platform_counter_name(void);
uint64_t platform_counter(void);

/* The shared libraries that the program has loaded, each as "\nADDRESS PATH", in hex. */
const char *platform_libraries(void);

/* A monotonic clock that all processes of the machine share. */
uint64_t platform_nanoseconds(void);

/* How far the counter moves over code of known length. kembench_x86/quiet.py interprets it. */
typedef struct {
  uint64_t overhead; /* over nothing, which is the cost of reading the counter */
  uint64_t clock;    /* over a chain of multiplications, without that cost */
  uint64_t check;    /* over a chain of additions, without that cost */
  uint64_t width;    /* over a loop that fills the core, with that cost */
} core_probe;

core_probe platform_probe(void);

/* Make the call. Return the most stack that it wrote to, return address included, in bytes. */
uint64_t platform_stack_depth(const kem_call *call, unsigned trial);

/* Make the call, and return its result. `lost` gets the names of the registers that it should have
 * restored and did not, or an empty string. The caller's own registers are safe. */
#define REGISTER_NAMES_BYTES 64
int platform_call(const kem_call *call, char lost[REGISTER_NAMES_BYTES]);

/* What a watched call did. An address is one of the program's file, or 0 for none. */
typedef struct {
  int64_t code;
  uint64_t stack_bytes;
  uint64_t failed_draw;     /* the caller of a randombytes() that failed */
  uint64_t static_write[2]; /* the first instruction that wrote to static data, and its caller */
  uint64_t written;
} call_report;

/* Make the call with the stack and fresh heap full of `fill`. Return what it left on the stack. If
 * it crashes, the program prints where. */
const uint8_t *platform_call_watched(const kem_call *call, uint8_t fill, call_report *report,
                                     char lost[REGISTER_NAMES_BYTES]);
uint64_t platform_file_address(const void *address);

/* Bracket a call. The second returns the most heap that was held in between, in bytes. Fresh
 * blocks are full of `fill`. */
void platform_heap_begin(uint8_t fill);
uint64_t platform_heap_end(void);

/* Bracket a call. The second returns how often the function at this address was entered, or
 * UINT64_MAX if this machine does not let the harness watch it. */
void platform_calls_begin(uintptr_t function);
uint64_t platform_calls_end(void);

/* Return 0, with other values in every register that a call need not keep. */
int platform_spoil_registers(void);

/* Answer the host's commands for ever. */
_Noreturn void harness_serve(void);

#endif
