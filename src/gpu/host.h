/* The host's memory, which an integrated GPU and a factor's pieces draw on. */
#ifndef BERTH_GPU_HOST_H
#define BERTH_GPU_HOST_H

#include <stdbool.h>
#include <stdint.h>

/* From the system's files alone, or -1 if unknown. Swap never counts under a cgroup's limit. */
int64_t brt_host_available_bytes(bool with_swap);

#endif
