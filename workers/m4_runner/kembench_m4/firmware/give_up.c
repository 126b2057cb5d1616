/* Linked with the code under test, in place of library functions that need an operating system.
 * Each is a fault, so the host can say who called it. */
_Noreturn void abort(void)
{
  __builtin_trap();
}

_Noreturn void exit(int status)
{
  (void)status;
  __builtin_trap();
}

_Noreturn void __assert_func(const char *file, int line, const char *function, const char *claim)
{
  (void)file, (void)line, (void)function, (void)claim;
  __builtin_trap();
}
