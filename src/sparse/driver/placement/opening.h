/* A GPU's driver takes tenths of a second to start, which the host can spend on the analysis. */
#ifndef BERTH_SPARSE_PLACEMENT_OPENING_H
#define BERTH_SPARSE_PLACEMENT_OPENING_H

#include "device/gpu.h"

typedef struct brt_opening brt_opening;

/* Whether there is a thread to spare, and an analysis long enough to hide anything. */
static inline bool brt_can_overlap(int threads, int64_t rows) {
    return threads > 1 && rows >= 4096;
}

/* Opens the GPU on a spare thread. NULL if it cannot overlap the analysis. The request has no
 * stream and no array. */
brt_opening *brt_start_opening(const brt_gpu_request *request, int64_t rows);

/* Whether the next would not wait. */
bool brt_has_finished_opening(const brt_opening *early);

/* brt_gpu_open, which takes what `*early` opened if that is the same device. Like the next, it
 * waits for `*early`, which may be NULL, and clears it. */
berth_status brt_finish_opening(brt_opening **early, const brt_gpu_request *request, brt_gpu **gpu,
                                berth_error *error);

void brt_abandon_opening(brt_opening **early);

#endif
