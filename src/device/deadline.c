#include "device/deadline.h"

#include "base/error.h"
#include "device/driver.h"
#include "os/clock.h"

#include <math.h>
#include <stdlib.h>

enum { DEFAULT_SECONDS = 600, SPINNING_MS = 100 };

berth_status brt_set_deadline(brt_gpu *gpu, berth_error *error) {
    const char *text = getenv("BERTH_GPU_TIMEOUT");
    char *end = "";
    gpu->patience_seconds = text && *text ? strtol(text, &end, 10) : DEFAULT_SECONDS;
    if (*end || gpu->patience_seconds <= 0) {
        return brt_fail(error, BERTH_BAD_OPTION,
                        "BERTH_GPU_TIMEOUT is '%.32s', not a positive whole number of seconds",
                        text);
    }
    return BERTH_OK;
}

bool brt_keep_waiting(brt_gpu *gpu, double *since_ms) {
    const double now = brt_now_ms();
    *since_ms = *since_ms != 0 ? *since_ms : now;
    const double waited_ms = now - *since_ms;
    gpu->is_stuck |= waited_ms > 1e3 * (double)gpu->patience_seconds;
    /* A nap is a small share of the wait so far. A CPU device needs the core that spinning takes.
     */
    if (gpu->traits.is_cpu || waited_ms > SPINNING_MS) {
        const double nap_ms = fmin(waited_ms / (gpu->traits.is_cpu ? 32 : 1024), 10);
        nanosleep(&(struct timespec){.tv_nsec = 1 + (long)(1e6 * nap_ms)}, NULL);
    }
    return !gpu->is_stuck;
}

berth_status brt_fail_if_stuck(const brt_gpu *gpu, berth_error *error) {
    return gpu->is_stuck ? brt_fail(error, BERTH_DEVICE_FAILED,
                                    "%s did not finish its work in %ld s; if it is only slow, "
                                    "raise BERTH_GPU_TIMEOUT",
                                    gpu->traits.spelling, gpu->patience_seconds)
                         : BERTH_OK;
}
