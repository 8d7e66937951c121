/* Copies of the caller's memory through two pinned stages, so that the host fills one while the
 * device reads the other. Results are the API's own codes, with 0 for success. */
#ifndef BERTH_DEVICE_STAGES_H
#define BERTH_DEVICE_STAGES_H

#include "device/driver.h"

enum { BRT_STAGE_BYTES = 2 << 20, BRT_STAGES = 2 };

typedef struct {
    char *pinned; /* BRT_STAGES of BRT_STAGE_BYTES */
    int host_threads;
    int (*queue)(brt_gpu *gpu, const brt_gpu_copy *chunk, int stage);
    int (*await)(brt_gpu *gpu, int stage); /* the last chunk that was queued for that stage */
} brt_stages;

int brt_copy_in_stages(brt_gpu *gpu, const brt_stages *stages, const brt_gpu_copy *copy);

#endif
