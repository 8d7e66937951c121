/* What a GPU must pass before its first use. Some runtimes abort on a fault, so the solver's first
 * kernels run in berth-probe. Each pass is remembered, in the process and on disk. */
#ifndef BERTH_SPARSE_PLACEMENT_SELF_TEST_H
#define BERTH_SPARSE_PLACEMENT_SELF_TEST_H

#include "sparse/driver/placement/opening.h"
#include "sparse/driver/placement/survey.h"

/* Whether this request has opened a GPU before, so that no probe need try it first. */
bool brt_has_opened(const brt_gpu_request *request);

/* Opens a GPU on which the kernels have given a known answer. `early` is as in brt_finish_opening.
 */
berth_status brt_open_self_tested(brt_opening **early, const brt_gpu_request *request,
                                  brt_gpu **gpu, berth_error *error);

/* Tests the GPU that the record names, and fills in its rates. */
berth_status brt_self_test_and_measure(brt_gpu_record *record, berth_error *error);

#endif
