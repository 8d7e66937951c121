#include "sparse/driver/placement/opening.h"

#include "base/error.h"
#include "base/memory.h"
#include "os/background.h"

struct brt_opening {
    brt_background work;
    brt_gpu_request request;
    brt_gpu *gpu; /* NULL after a failure */
    berth_error error;
};

static void open_gpu(brt_background *work) {
    brt_opening *opening = (brt_opening *)work;
    brt_gpu_open(&opening->request, &opening->gpu, &opening->error);
}

brt_opening *brt_start_opening(const brt_gpu_request *request, int64_t rows) {
    brt_opening *opening =
        brt_can_overlap(request->host_threads, rows) ? BRT_NEW(brt_opening, 1) : NULL;
    if (opening) {
        *opening = (brt_opening){.work.run = open_gpu, .request = *request};
    }
    if (opening && !brt_start_background(&opening->work)) {
        brt_free(opening);
        return NULL;
    }
    return opening;
}

bool brt_has_finished_opening(const brt_opening *early) {
    return early && early->work.has_ended;
}

void brt_abandon_opening(brt_opening **early) {
    if (*early) {
        brt_await_background(&(*early)->work);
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
    brt_await_background(&opening->work);
    *gpu = opening->gpu;
    const berth_status status = *gpu ? BERTH_OK : brt_pass_on(error, &opening->error);
    brt_free(opening);
    *early = NULL;
    return status;
}
