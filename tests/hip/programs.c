#include "hip/programs.h"

#include <stdio.h>

enum { MOST_ITEMS = 1 << 14 };

extern const char test_dialect[];

berth_error error;

const char numbering_kernel[] =
    "typedef struct { int group, member, each; } numbers;\n"
    "KERNEL(64, 1) test(GLOBAL int *items, numbers with) {\n"
    "    int64 at = (with.member + BATCH_INDEX) * with.each + (with.group + GROUP) * 64 + THREAD;\n"
    "    items[at] += at;\n"
    "}\n";

brt_gpu *opened(brt_gpu_api api, int index) {
    brt_gpu *gpu;
    OK(brt_gpu_open(&(brt_gpu_request){.api = api, .index = index}, &gpu, &error));
    return gpu;
}

berth_status load_test_kernel(brt_gpu *gpu, const char *kernels, void **kernel) {
    static char source[1 << 14];
    static const char *const names[] = {"test", NULL};
    static const brt_gpu_code code = {
        .source = source, .names = names, .defines = "-DREAL=double -DWIDTH=1"};
    assert_in_range(snprintf(source, sizeof source, "%s%s", test_dialect, kernels), 0,
                    sizeof source - 1);
    return brt_gpu_load(gpu, &code, kernel, &error);
}

void assert_numbers(brt_gpu *gpu, void *kernel, int groups, int members, int64_t group_flops) {
    const int64_t each = (int64_t)groups * TEST_THREADS;
    const int64_t bytes = MOST_ITEMS * sizeof(int);
    int *items;
    void *array;
    OK(brt_gpu_allocate_host(gpu, bytes, (void **)&items, &error));
    OK(brt_gpu_allocate(gpu, bytes, &array, &error));
    for (int i = 0; i < MOST_ITEMS; i++) {
        items[i] = 1;
    }
    const int numbers[] = {0, 0, (int)each};
    brt_launch launch = BRT_LAUNCH(kernel, groups, TEST_THREADS, numbers, array);
    launch.groups[1] = members;
    launch.group_flops = group_flops;
    OK(brt_gpu_queue_upload(gpu, array, 0, items, bytes, &error));
    OK(brt_gpu_launch(gpu, &launch, &error));
    OK(brt_gpu_queue_download(gpu, array, 0, items, bytes, &error));
    OK(brt_gpu_wait(gpu, &error));
    for (int i = 0; i < MOST_ITEMS; i++) {
        assert_int_equal(items[i], i < each * members ? 1 + i : 1);
    }
    brt_gpu_release(gpu, array);
    brt_gpu_release_host(gpu, items);
}
