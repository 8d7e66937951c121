/* The host's memory, as a GPU's work draws on it. */
#ifndef BERTH_DEVICE_HOST_H
#define BERTH_DEVICE_HOST_H

#include <stdbool.h>
#include <stdint.h>

/* From the system's files alone, or -1 if unknown. Swap never counts under a cgroup's limit. */
int64_t brt_host_available_bytes(bool with_swap);

/* memcpy. One core copies far more slowly than a card's link, so a long copy takes some of
 * `threads`. */
void brt_host_copy(void *to, const void *from, int64_t bytes, int threads);

#endif
