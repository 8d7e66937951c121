/* Waiting for a GPU that may never answer. No API has a timed wait, so each one polls. */
#ifndef BERTH_DEVICE_DEADLINE_H
#define BERTH_DEVICE_DEADLINE_H

#include "device/gpu.h"

/* Takes the longest wait from BERTH_GPU_TIMEOUT. */
berth_status brt_set_deadline(brt_gpu *gpu, berth_error *error);

/* Call it between polls, with `*since_ms` 0 at first. Once it is false the GPU is stuck: every
 * later call fails at once, and its memory stays taken, since freeing would wait for it too. */
bool brt_keep_waiting(brt_gpu *gpu, double *since_ms);

berth_status brt_fail_if_stuck(const brt_gpu *gpu, berth_error *error);

#endif
