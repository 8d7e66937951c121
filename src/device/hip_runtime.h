/* The HIP runtime of this process, and its compiler, which runs in a child. */
#ifndef BERTH_DEVICE_HIP_RUNTIME_H
#define BERTH_DEVICE_HIP_RUNTIME_H

#include "device/cache.h"
#include "os/library.h"
#include "vendor/hip_solver.h"

typedef struct {
    HIP_FUNCTIONS(BRT_FUNCTION_FIELD)
    HIP_SOLVER_FUNCTIONS(BRT_FUNCTION_FIELD)
    struct {
        HIP_PROPERTY_FUNCTIONS(BRT_FUNCTION_FIELD)
    } layouts;
    struct {
        HIP_GRAPH_FUNCTIONS(BRT_FUNCTION_FIELD)
    } graphs;
    bool has_graphs;
    int version;
    char path[PATH_MAX];
} brt_hip;

/* Takes the runtime that the process has. Otherwise it loads one, once a child has survived using
 * `device` with it. */
berth_status brt_load_hip(int device, brt_hip *hip, berth_error *error);

/* The path of the runtime that the process has, or "". */
void brt_find_loaded_hip(char path[PATH_MAX]);

/* For a probe, which needs no child to go first: that runtime, or with "" the usual one. */
berth_status brt_load_hip_unguarded(const char *path, berth_error *error);

/* Whether `array` is in device or managed memory. */
bool brt_describe_hip_pointer(const brt_hip *hip, const void *array, hip_pointer_facts *facts);

/* Leaves a code object for `key` in `binary`. Its compiler is `hip`'s. */
berth_status brt_compile_hip(const brt_hip *hip, const brt_kernel_key *key, brt_binary *binary,
                             berth_error *error);

#endif
