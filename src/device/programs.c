/* A GPU's programs, the first of which may be compiled while the host still analyses the matrix. */
#include "device/driver.h"

#include "base/error.h"
#include "base/memory.h"
#include "os/background.h"
#include "os/pool.h"

#include <string.h>

struct brt_gpu_program {
    brt_gpu_program *next;
    const brt_gpu_code *code;
    berth_error outcome; /* of its loading */
    void *handle;
    int count;
    void *kernels[];
};

struct brt_prefetch {
    brt_background work;
    brt_gpu *gpu;
    int threads;
    int count;
    brt_gpu_program *programs[];
};

static brt_gpu_program *add_program(brt_gpu *gpu, const brt_gpu_code *code) {
    size_t count = 0;
    while (code->names[count]) {
        count++;
    }
    brt_gpu_program *program = brt_allocate_zeroed(1, sizeof *program + count * sizeof(void *));
    if (program) {
        program->code = code;
        program->next = gpu->programs;
        gpu->programs = program;
    }
    return program;
}

static void load(brt_gpu *gpu, brt_gpu_program *program) {
    berth_error *error = &program->outcome;
    berth_status status = gpu->driver->load(gpu, program->code, &program->handle, error);
    for (const char *const *name = program->code->names; !status && *name; name++) {
        status = gpu->driver->find(gpu, program->handle, *name, &program->kernels[program->count],
                                   error);
        program->count += !status;
    }
    error->status = status;
}

static void remove_program(brt_gpu *gpu, brt_gpu_program **link) {
    brt_gpu_program *program = *link;
    *link = program->next;
    if (program->handle && !brt_is_lost(gpu)) {
        gpu->driver->unload(gpu, program->handle, program->kernels, program->count);
    }
    brt_free(program);
}

berth_status brt_gpu_load(brt_gpu *gpu, const brt_gpu_code *code, void **kernels,
                          berth_error *error) {
    brt_gpu_await_prefetch(gpu);
    brt_gpu_program **link = &gpu->programs;
    while (*link && (*link)->code != code) {
        link = &(*link)->next;
    }
    berth_status status = BERTH_OK;
    if (!*link) {
        if ((status = brt_fail_if_lost(gpu, error))) {
            return status;
        }
        if (!add_program(gpu, code)) {
            return brt_no_memory(error, "a device's kernels");
        }
        link = &gpu->programs;
        load(gpu, *link);
    }
    if ((*link)->outcome.status) {
        status = brt_pass_on(error, &(*link)->outcome);
        remove_program(gpu, link);
    } else {
        memcpy(kernels, (*link)->kernels, (size_t)(*link)->count * sizeof *kernels);
    }
    return status;
}

static void load_programs(void *context, int64_t first, int64_t end, int thread) {
    (void)thread;
    brt_prefetch *all = context;
    for (int64_t i = first; i < end; i++) {
        load(all->gpu, all->programs[i]);
    }
}

/* The run-time compilers of HIP and OpenCL get one program at a time. */
static void run_prefetch(brt_background *work) {
    brt_prefetch *all = (brt_prefetch *)work;
    brt_parallel_for(all->gpu->traits.api == BRT_CUDA ? all->threads : 1, all->count, 1,
                     load_programs, all);
}

void brt_gpu_prefetch(brt_gpu *gpu, const brt_gpu_code *const *codes, int count, int threads) {
    if (gpu->prefetch || gpu->programs || brt_is_lost(gpu)) {
        return;
    }
    brt_prefetch *all = brt_allocate(1, sizeof *all + (size_t)count * sizeof(brt_gpu_program *));
    if (!all) {
        return;
    }
    *all = (brt_prefetch){{.run = run_prefetch}, gpu, threads, 0};
    while (all->count < count &&
           (all->programs[all->count] = add_program(gpu, codes[all->count]))) {
        all->count++;
    }
    if (brt_start_background(&all->work)) {
        gpu->prefetch = all;
    } else {
        brt_free(all);
        brt_gpu_unload_programs(gpu);
    }
}

void brt_gpu_await_prefetch(const brt_gpu *gpu) {
    if (gpu->prefetch) {
        brt_await_background(&gpu->prefetch->work);
    }
}

void brt_gpu_unload_programs(brt_gpu *gpu) {
    brt_gpu_await_prefetch(gpu);
    brt_free(gpu->prefetch);
    gpu->prefetch = NULL;
    while (gpu->programs) {
        remove_program(gpu, &gpu->programs);
    }
}
