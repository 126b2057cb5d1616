/* The harness as a Linux process: harness COUNTER CPU [PMU] */
#define _GNU_SOURCE
#include "counter.h"
#include "platform.h"

#include <limits.h>
#include <link.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

static FILE *from_host, *to_host;

void platform_receive(void *data, size_t length)
{
  if (fflush(to_host) != 0 || fread(data, 1, length, from_host) != length) {
    exit(EXIT_SUCCESS);
  }
}

void platform_send(const void *data, size_t length)
{
  if (fwrite(data, 1, length, to_host) != length) {
    exit(EXIT_SUCCESS);
  }
}

static char libraries[8192];

static int note_library(struct dl_phdr_info *library, size_t size, void *unused)
{
  (void)size, (void)unused;
  char path[PATH_MAX];
  if (realpath(library->dlpi_name, path)) {
    const size_t used = strlen(libraries);
    snprintf(libraries + used, sizeof libraries - used, "\n%lx %s", library->dlpi_addr, path);
  }
  return 0;
}

const char *platform_libraries(void)
{
  dl_iterate_phdr(note_library, NULL);
  return libraries;
}

static void require(bool condition, const char *what)
{
  if (!condition) {
    fprintf(stderr, "cannot %s\n", what);
    exit(EXIT_FAILURE);
  }
}

int main(int argc, char **argv)
{
  require(argc == 3 || argc == 4, "start without COUNTER and CPU");
  /* Code that hangs must not outlive a worker that was killed. */
  require(prctl(PR_SET_PDEATHSIG, SIGKILL) == 0, "follow the parent process");
  require(setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0}) == 0, "turn off core dumps");

  cpu_set_t cpus;
  CPU_ZERO(&cpus);
  CPU_SET(atoi(argv[2]), &cpus);
  require(sched_setaffinity(0, sizeof cpus, &cpus) == 0, "run on the chosen CPU");
  require(counter_select(argv[1], argc == 4 ? (uint32_t)atoi(argv[3]) : 0),
          "open the cycle counter");

  /* The code under test may print. That goes to standard error, away from the conversation. */
  from_host = fdopen(dup(STDIN_FILENO), "rb");
  to_host = fdopen(dup(STDOUT_FILENO), "wb");
  require(from_host && to_host && freopen("/dev/null", "r", stdin) &&
              dup2(STDERR_FILENO, STDOUT_FILENO) >= 0,
          "reach the host");
  harness_serve();
}
