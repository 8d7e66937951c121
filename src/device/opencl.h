/* What the files of the OpenCL driver share. */
#ifndef BERTH_DEVICE_OPENCL_H
#define BERTH_DEVICE_OPENCL_H

#include "device/driver.h"
#include "vendor/opencl_solver.h"

/* NOLINTNEXTLINE(bugprone-macro-parentheses): a declarator, not an expression */
#define BRT_OPENCL_FIELD(name) __typeof__(name) *name;

typedef struct {
    OPENCL_SOLVER_FUNCTIONS(BRT_OPENCL_FIELD)
} opencl_api;

typedef struct {
    brt_gpu gpu;
    opencl_api api;
    cl_device_id device;
    cl_context context;
    bool owns_queue;
    bool is_idle; /* nothing has been queued since the last wait */
    int64_t unsent_flops;
    brt_launch latest; /* its kernel still has these arrays, and setting them again takes time */
} opencl_gpu;

static inline cl_mem brt_buffer_of(const void *array) {
    return array ? (cl_mem)((char *)array - 1) : NULL;
}

berth_status brt_opencl_check(const opencl_gpu *self, cl_int result, const char *action,
                              berth_error *error);

berth_status brt_opencl_load(brt_gpu *gpu, const brt_gpu_code *code, void **program,
                             berth_error *error);
berth_status brt_opencl_find(brt_gpu *gpu, void *program, const char *name, void **kernel,
                             berth_error *error);
void brt_opencl_unload(brt_gpu *gpu, void *program, void *const *kernels, int count);
berth_status brt_opencl_launch(brt_gpu *gpu, const brt_launch *launch, berth_error *error);

#endif
