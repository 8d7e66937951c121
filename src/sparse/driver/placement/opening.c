#include "sparse/driver/placement/opening.h"

#include "base/error.h"
#include "base/memory.h"
#include "os/clock.h"
#include "os/threads.h"

#include <stdatomic.h>

enum { LEAST_ROWS = 4096, NAP_NS = 100000 };

struct brt_opening {
    brt_gpu_request request;
    brt_gpu *gpu; /* NULL after a failure */
    berth_error error;
    atomic_bool has_ended;
};

static void *open_gpu(void *argument) {
    brt_opening *opening = argument;
    brt_gpu_open(&opening->request, &opening->gpu, &opening->error);
    opening->has_ended = true;
    return NULL;
}

/* The thread is not the pool's, since it mostly waits for the driver. */
brt_opening *brt_start_opening(const brt_gpu_request *request, int64_t rows) {
    brt_opening *opening =
        request->host_threads > 1 && rows >= LEAST_ROWS ? BRT_NEW(brt_opening, 1) : NULL;
    if (opening) {
        *opening = (brt_opening){.request = *request};
    }
    if (opening && !brt_start_thread(open_gpu, opening)) {
        brt_free(opening);
        return NULL;
    }
    return opening;
}

static void await(const brt_opening *opening) {
    while (!opening->has_ended) {
        nanosleep(&(struct timespec){.tv_nsec = NAP_NS}, NULL);
    }
}

void brt_abandon_opening(brt_opening **early) {
    if (*early) {
        await(*early);
        brt_gpu_close((*early)->gpu);
        brt_free(*early);
        *early = NULL;
    }
}

berth_status brt_finish_opening(brt_opening **early, const brt_gpu_request *request, brt_gpu **gpu,
                                berth_error *error) {
    brt_opening *opening = *early;
    if (!opening || opening->request.api != request->api ||
        opening->request.index != request->index) {
        brt_abandon_opening(early);
        return brt_gpu_open(request, gpu, error);
    }
    await(opening);
    *gpu = opening->gpu;
    const berth_status status = *gpu ? BERTH_OK : brt_pass_on(error, &opening->error);
    brt_free(opening);
    *early = NULL;
    return status;
}
