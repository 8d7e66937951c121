/* Compiling and launching through OpenCL. */
#include "device/opencl.h"

#include "base/error.h"
#include "base/memory.h"
#include "device/cache.h"

#include <stdio.h>
#include <string.h>

static berth_status explain_build(opencl_gpu *self, cl_program program, berth_error *error) {
    size_t bytes = 0;
    self->api.clGetProgramBuildInfo(program, self->device, CL_PROGRAM_BUILD_LOG, 0, NULL, &bytes);
    char *log = BRT_NEW_ZEROED(char, (int64_t)bytes + 1);
    if (log) {
        self->api.clGetProgramBuildInfo(program, self->device, CL_PROGRAM_BUILD_LOG, bytes, log,
                                        NULL);
    }
    brt_describe(error, BERTH_DEVICE_FAILED, "%s failed to compile the solver's kernels: %s",
                 self->gpu.traits.spelling, log ? log : "");
    brt_free(log);
    return BERTH_DEVICE_FAILED;
}

static berth_status compile(opencl_gpu *self, const brt_kernel_key *key, void **program,
                            berth_error *error) {
    const char *source = key->source;
    cl_int result = CL_SUCCESS;
    *program = self->api.clCreateProgramWithSource(self->context, 1, &source, NULL, &result);
    if (!result) {
        result = self->api.clBuildProgram(*program, 1, &self->device, key->options, NULL, NULL);
    }
    return result == CL_BUILD_PROGRAM_FAILURE
               ? explain_build(self, *program, error)
               : brt_opencl_check(self, result, "compile the solver's kernels", error);
}

/* NULL if the cache has none, or the driver refuses it. */
static cl_program recall(opencl_gpu *self, const brt_kernel_key *key) {
    brt_binary binary;
    if (!brt_recall_kernels(key, &binary)) {
        return NULL;
    }
    const size_t bytes = (size_t)binary.bytes;
    const unsigned char *data = (unsigned char *)binary.data;
    cl_program program = self->api.clCreateProgramWithBinary(self->context, 1, &self->device,
                                                             &bytes, &data, NULL, &(cl_int){0});
    if (program && self->api.clBuildProgram(program, 1, &self->device, key->options, NULL, NULL)) {
        self->api.clReleaseProgram(program);
        program = NULL;
    }
    brt_free(binary.data);
    return program;
}

/* The first query fails for a caller's context of several devices, whose binaries are not kept. */
static void remember(opencl_gpu *self, const brt_kernel_key *key, cl_program program) {
    size_t bytes = 0;
    if (self->api.clGetProgramInfo(program, CL_PROGRAM_BINARY_SIZES, sizeof bytes, &bytes, NULL)) {
        return;
    }
    brt_binary binary = {BRT_NEW(char, (int64_t)bytes), (int64_t)bytes};
    if (bytes && binary.data &&
        !self->api.clGetProgramInfo(program, CL_PROGRAM_BINARIES, sizeof binary.data, &binary.data,
                                    NULL)) {
        brt_remember_kernels(key, &binary);
    }
    brt_free(binary.data);
}

static bool name_compiler(const opencl_gpu *self, char *text, size_t room) {
    if (self->api.clGetDeviceInfo(self->device, CL_DEVICE_VERSION, room / 2, text, NULL)) {
        return false;
    }
    char *rest = stpcpy(text + strlen(text), " ");
    return !self->api.clGetDeviceInfo(self->device, CL_DRIVER_VERSION, room / 2, rest, NULL);
}

berth_status brt_opencl_load(brt_gpu *gpu, const brt_gpu_code *code, void **program,
                             berth_error *error) {
    opencl_gpu *self = (opencl_gpu *)gpu;
    if (!gpu->traits.has_fp64 && strstr(code->defines, "REAL=double")) {
        return brt_fail(error, BERTH_NO_DEVICE,
                        "%s (%s) has no double precision, which this method needs",
                        gpu->traits.spelling, gpu->traits.name);
    }
    char options[256];
    char compiler[1024];
    /* Some compilers print their warnings. */
    snprintf(options, sizeof options, "-cl-std=CL1.2 -w %s -DNVIDIA_TIER=%d%s", code->defines,
             gpu->traits.tier, gpu->traits.has_fp64 ? "" : " -DWITHOUT_DOUBLES");
    const brt_kernel_key key = {code->source, options, compiler, gpu->traits.name};
    /* PoCL keeps a cache of its own, and takes a minute to make a binary. */
    const bool is_cached = !gpu->traits.is_cpu && name_compiler(self, compiler, sizeof compiler);
    if (is_cached && (*program = recall(self, &key))) {
        return BERTH_OK;
    }
    berth_status status = compile(self, &key, program, error);
    if (!status && is_cached) {
        remember(self, &key, *program);
    }
    return status;
}

berth_status brt_opencl_find(brt_gpu *gpu, void *program, const char *name, void **kernel,
                             berth_error *error) {
    opencl_gpu *self = (opencl_gpu *)gpu;
    cl_int result = CL_SUCCESS;
    *kernel = self->api.clCreateKernel(program, name, &result);
    return brt_opencl_check(self, result, "find a kernel", error);
}

void brt_opencl_unload(brt_gpu *gpu, void *program, void *const *kernels, int count) {
    opencl_gpu *self = (opencl_gpu *)gpu;
    for (int i = 0; i < count; i++) {
        self->api.clReleaseKernel(kernels[i]);
    }
    self->api.clReleaseProgram(program);
}

/* A watchdog times what a driver submits at once, which may be many launches. */
static cl_int enqueue(opencl_gpu *self, const brt_launch *launch) {
    const int64_t *groups = launch->groups;
    const size_t threads = (size_t)launch->threads;
    const size_t total[] = {(size_t)groups[0] * threads, (size_t)groups[1], (size_t)groups[2]};
    const int64_t flops = launch->group_flops * groups[0] * groups[1] * groups[2];
    cl_int result = CL_SUCCESS;
    if (flops > self->gpu.traits.launch_flops - self->unsent_flops) {
        result = self->api.clFlush(self->gpu.stream);
        self->unsent_flops = 0;
    }
    self->unsent_flops += flops;
    return result
               ? result
               : self->api.clEnqueueNDRangeKernel(self->gpu.stream, launch->kernel, 3, NULL, total,
                                                  (size_t[]){threads, 1, 1}, 0, NULL, NULL);
}

berth_status brt_opencl_launch(brt_gpu *gpu, const brt_launch *launch, berth_error *error) {
    opencl_gpu *self = (opencl_gpu *)gpu;
    self->is_idle = false;
    cl_int result = self->api.clSetKernelArg(launch->kernel, launch->array_count,
                                             (size_t)launch->number_bytes, launch->numbers);
    for (int i = 0; i < launch->array_count && !result; i++) {
        cl_mem buffer = brt_buffer_of(launch->arrays[i]);
        if (launch->kernel != self->latest.kernel || launch->arrays[i] != self->latest.arrays[i]) {
            result = self->api.clSetKernelArg(launch->kernel, i, sizeof(void *), &buffer);
        }
    }
    self->latest = result ? (brt_launch){0} : *launch;
    return brt_opencl_check(self, result ? result : enqueue(self, launch), "launch a kernel",
                            error);
}
