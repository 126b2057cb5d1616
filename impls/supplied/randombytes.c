/* The other names and types that frameworks give randombytes(). The linker's --wrap leads the
 * code's calls here. On 32-bit Arm, a 64-bit length travels in other registers, so code that
 * declares one is compiled to call the wide form. */
#include "randombytes.h"

int __wrap_kembench_randombytes_wide(unsigned char *out, unsigned long long length);
int __wrap_kembench_randombytes_wide(unsigned char *out, unsigned long long length)
{
  return randombytes(out, (size_t)length);
}

int __wrap_PQCLEAN_randombytes(uint8_t *out, size_t length);
int __wrap_PQCLEAN_randombytes(uint8_t *out, size_t length)
{
  return randombytes(out, length);
}

void __wrap_OQS_randombytes(uint8_t *out, size_t length);
void __wrap_OQS_randombytes(uint8_t *out, size_t length)
{
  (void)randombytes(out, length);
}

int __wrap_RAND_bytes(unsigned char *out, int length);
int __wrap_RAND_bytes(unsigned char *out, int length)
{
  return randombytes(out, (size_t)length) == 0;
}

long __wrap_getrandom(void *out, size_t length, unsigned flags);
long __wrap_getrandom(void *out, size_t length, unsigned flags)
{
  (void)flags;
  return randombytes(out, length) == 0 ? (long)length : -1;
}

int __wrap_getentropy(void *out, size_t length);
int __wrap_getentropy(void *out, size_t length)
{
  return randombytes(out, length);
}

/* Jasmin passes the length in one register, on every processor. */
uint8_t *__wrap___jasmin_syscall_randombytes__(uint8_t *out, size_t length);
uint8_t *__wrap___jasmin_syscall_randombytes__(uint8_t *out, size_t length)
{
  (void)randombytes(out, length);
  return out;
}
