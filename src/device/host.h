/* Copies within the host's memory, on the way to and from a GPU. */
#ifndef BERTH_DEVICE_HOST_H
#define BERTH_DEVICE_HOST_H

#include <stdint.h>

/* memcpy. One core copies far more slowly than a card's link, so a long copy takes some of
 * `threads`. */
void brt_host_copy(void *to, const void *from, int64_t bytes, int threads);

#endif
