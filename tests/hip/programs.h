/* Small kernels in the solver's dialect, for tests of the layer under it. */
#ifndef BERTH_TESTS_HIP_PROGRAMS_H
#define BERTH_TESTS_HIP_PROGRAMS_H

#include "device/launch.h"
#include "support/support.h"

enum { TEST_THREADS = 64 };

extern berth_error error;

#define OK(call) assert_ok(call, &error)

brt_gpu *opened(brt_gpu_api api, int index);

/* Loads the dialect followed by `kernels`, and finds the one called `test`. */
berth_status load_test_kernel(brt_gpu *gpu, const char *kernels, void **kernel);

/* Adds to each item of an array of ints its own place, in launches of any shape. */
extern const char numbering_kernel[];

/* Runs that kernel once on groups × members work-groups, and checks the result. */
void assert_numbers(brt_gpu *gpu, void *kernel, int groups, int members, int64_t group_flops);

#endif
