#ifndef KEMBENCH_COUNTER_H
#define KEMBENCH_COUNTER_H

#include <stdbool.h>

/* Open the counter with this name, or the best one that works if `name` is "auto". */
bool counter_select(const char *name);

#endif
