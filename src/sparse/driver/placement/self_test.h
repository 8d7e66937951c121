/* What a GPU must pass before its first use. Each pass is remembered, in the process and on disk.
 */
#ifndef BERTH_SPARSE_PLACEMENT_SELF_TEST_H
#define BERTH_SPARSE_PLACEMENT_SELF_TEST_H

#include "device/gpu.h"

/* Fails if the API's libraries crash or hang a probe, as they then would the caller. */
berth_status brt_self_test_driver(brt_gpu_api api, berth_error *error);

/* Fails unless the solver's kernels give a known answer on the GPU. */
berth_status brt_self_test_kernels(const brt_gpu *gpu, berth_error *error);

#endif
