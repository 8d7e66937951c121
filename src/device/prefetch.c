/* Compiling a plan's programs while the host still analyses the matrix. */
#include "device/driver.h"

#include "base/error.h"
#include "base/memory.h"
#include "os/background.h"
#include "os/pool.h"

typedef struct {
    const brt_gpu_code *code; /* NULL once it is taken */
    void *handle;
    berth_status status;
    berth_error error;
} prefetched;

struct brt_prefetch {
    brt_background work;
    brt_gpu *gpu;
    int threads;
    int count;
    prefetched programs[];
};

static void load_programs(void *context, int64_t first, int64_t end, int thread) {
    (void)thread;
    brt_prefetch *all = context;
    for (prefetched *p = all->programs + first; p < all->programs + end; p++) {
        p->status = all->gpu->driver->load(all->gpu, p->code, &p->handle, &p->error);
    }
}

/* The run-time compilers of HIP and OpenCL get one program at a time. */
static void run(brt_background *work) {
    brt_prefetch *all = (brt_prefetch *)work;
    brt_parallel_for(all->gpu->traits.api == BRT_CUDA ? all->threads : 1, all->count, 1,
                     load_programs, all);
}

void brt_gpu_prefetch(brt_gpu *gpu, const brt_gpu_code *const *codes, int count, int threads) {
    if (gpu->prefetch || gpu->programs || brt_is_lost(gpu)) {
        return;
    }
    brt_prefetch *all = brt_allocate_zeroed(1, sizeof *all + (size_t)count * sizeof(prefetched));
    if (!all) {
        return;
    }
    *all = (brt_prefetch){{.run = run}, gpu, threads, count};
    for (int i = 0; i < count; i++) {
        all->programs[i].code = codes[i];
    }
    if (brt_start_background(&all->work)) {
        gpu->prefetch = all;
    } else {
        brt_free(all);
    }
}

void brt_gpu_await_prefetch(const brt_gpu *gpu) {
    if (gpu->prefetch) {
        brt_await_background(&gpu->prefetch->work);
    }
}

berth_status brt_load_code(brt_gpu *gpu, const brt_gpu_code *code, void **handle,
                           berth_error *error) {
    brt_gpu_await_prefetch(gpu);
    for (int i = 0; gpu->prefetch && i < gpu->prefetch->count; i++) {
        prefetched *p = &gpu->prefetch->programs[i];
        if (p->code == code) {
            p->code = NULL;
            *handle = p->handle;
            return p->status ? brt_pass_on(error, &p->error) : BERTH_OK;
        }
    }
    return gpu->driver->load(gpu, code, handle, error);
}

void brt_drop_prefetch(brt_gpu *gpu) {
    brt_gpu_await_prefetch(gpu);
    for (int i = 0; gpu->prefetch && i < gpu->prefetch->count && !brt_is_lost(gpu); i++) {
        const prefetched *p = &gpu->prefetch->programs[i];
        if (p->code && p->handle) {
            gpu->driver->unload(gpu, p->handle, NULL, 0);
        }
    }
    brt_free(gpu->prefetch);
    gpu->prefetch = NULL;
}
