/* Loading kernels and running them, one at a time or as a recorded sequence. */
#ifndef BERTH_DEVICE_LAUNCH_H
#define BERTH_DEVICE_LAUNCH_H

#include "base/list.h"
#include "device/gpu.h"

typedef struct {
    int tier;         /* the least compute capability that its source asks for */
    int architecture; /* of a cubin; 0 for PTX */
    const char *gzip;
} brt_cuda_image;

/* The first from `images` on that a card of that capability runs, up to `most_tier`, or NULL. */
const brt_cuda_image *brt_find_cuda_image(const brt_cuda_image *images, int capability,
                                          int most_tier);

/* One program in the form that each API takes. */
typedef struct {
    const char *source;
    const char *const *names; /* of its kernels, up to a NULL */
    const char *defines;
    const brt_cuda_image *images; /* the best first, up to one with no gzip */
} brt_gpu_code;

/* Fills a kernel for each of its names. They last until the GPU is closed. */
berth_status brt_gpu_load(brt_gpu *gpu, const brt_gpu_code *code, void **kernels,
                          berth_error *error);

/* Starts to compile a GPU's first programs on spare threads. Any failure is left to brt_gpu_load.
 */
void brt_gpu_prefetch(brt_gpu *gpu, const brt_gpu_code *const *codes, int count, int threads);
void brt_gpu_await_prefetch(const brt_gpu *gpu);

enum { BRT_LAUNCH_ARRAYS = 16, BRT_LANES = 8 };

/* Every kernel takes device arrays and then one struct of plain numbers. */
typedef struct {
    void *kernel;
    int64_t groups[3];
    int threads;
    int array_count;
    const void *arrays[BRT_LAUNCH_ARRAYS];
    int number_bytes;
    int64_t numbers[22];

    /* The most for one work-group, so that a long launch can be cut. 0 keeps it whole, as a kernel
     * that reads GROUPS needs. */
    int64_t group_flops;
    /* The offset in `numbers` of two ints that the kernel adds to GROUP and BATCH_INDEX. */
    int origin_at;

    /* In a sequence, a phase follows all of the one before. Its lanes may run side by side. */
    int phase;
    int lane;
} brt_launch;

brt_launch brt_make_launch(void *kernel, int64_t groups, int threads, const void *numbers,
                           size_t number_bytes, const void *const *arrays, size_t array_bytes);

/* A launch of groups × 1 × 1 work-groups. The arrays follow the struct of numbers. */
#define BRT_LAUNCH(kernel, groups, threads, numbers, ...)                 \
    brt_make_launch(kernel, groups, threads, &(numbers), sizeof(numbers), \
                    (const void *[]){__VA_ARGS__}, sizeof((const void *[]){__VA_ARGS__}))

berth_status brt_gpu_launch(brt_gpu *gpu, const brt_launch *launch, berth_error *error);

typedef struct {
    brt_list launches;
    void *recording; /* the API's own form, if it has one */
} brt_sequence;

/* A lack of memory is reported on recording. */
void brt_sequence_append(brt_sequence *sequence, const brt_launch *launch);

/* Until it is called with NULL, launches and sequences are appended to `sequence` and not run. */
void brt_gpu_capture(brt_gpu *gpu, brt_sequence *sequence);

berth_status brt_sequence_record(brt_gpu *gpu, brt_sequence *sequence, berth_error *error);
berth_status brt_sequence_run(brt_gpu *gpu, const brt_sequence *sequence, berth_error *error);
void brt_sequence_free(brt_gpu *gpu, brt_sequence *sequence);

#endif
