#include "device/driver.h"

#include "base/error.h"
#include "base/memory.h"
#include "base/numbers.h"

#include <string.h>

brt_launch brt_make_launch(void *kernel, int64_t groups, int threads, const void *numbers,
                           size_t number_bytes, const void *const *arrays, size_t array_bytes) {
    brt_launch launch = {.kernel = kernel,
                         .groups = {groups, 1, 1},
                         .threads = threads,
                         .array_count = (int)(array_bytes / sizeof *arrays),
                         .number_bytes = (int)number_bytes};
    memcpy(launch.arrays, arrays, array_bytes);
    memcpy(launch.numbers, numbers, number_bytes);
    return launch;
}

void brt_point_at_arguments(const brt_launch *launch, void **arguments) {
    for (int i = 0; i < launch->array_count; i++) {
        arguments[i] = (void *)&launch->arrays[i];
    }
    arguments[launch->array_count] = (void *)launch->numbers;
}

/* The slowest compute units with doubles take about half a second over 2²⁹ flops, and a desktop
 * resets a GPU that has not answered for two. */
int64_t brt_launch_flops(const brt_gpu *gpu, bool has_watchdog) {
    return has_watchdog ? (INT64_C(1) << 29) * brt_max(gpu->traits.compute_units, 1) : INT64_MAX;
}

static bool is_empty(const brt_launch *launch) {
    return !launch->groups[0] || !launch->groups[1] || !launch->groups[2];
}

bool brt_next_chunk(const brt_gpu *gpu, const brt_launch *whole, int64_t *done, brt_launch *chunk) {
    const int64_t *groups = whole->groups;
    const int64_t flops = whole->group_flops * groups[2];
    const int64_t most = flops ? brt_max(gpu->traits.launch_flops / flops, 1) : INT64_MAX;
    const int64_t cuts = (groups[0] - 1) / most + 1;
    const int64_t across = brt_divide_up(groups[0], cuts);
    const int64_t batch_count = brt_min(most / across, groups[1]);
    const int64_t first[] = {*done % cuts * across, *done / cuts * batch_count};
    if (first[1] >= groups[1]) {
        return false;
    }
    *chunk = *whole;
    chunk->groups[0] = brt_min(across, groups[0] - first[0]);
    chunk->groups[1] = brt_min(batch_count, groups[1] - first[1]);
    if (++*done > 1) {
        int origin[2];
        char *numbers = (char *)chunk->numbers + chunk->origin_at;
        memcpy(origin, numbers, sizeof origin);
        memcpy(numbers, (int[]){origin[0] + (int)first[0], origin[1] + (int)first[1]},
               sizeof origin);
    }
    return true;
}

static berth_status launch_in_chunks(brt_gpu *gpu, const brt_launch *launch, berth_error *error) {
    berth_status status = BERTH_OK;
    brt_launch chunk;
    for (int64_t done = 0; !status && brt_next_chunk(gpu, launch, &done, &chunk);) {
        status = gpu->driver->launch(gpu, &chunk, error);
    }
    return status;
}

void brt_gpu_capture(brt_gpu *gpu, brt_sequence *sequence) {
    gpu->capture = sequence;
}

/* The launches keep their lanes, in phases that follow all those before. */
static berth_status capture(brt_sequence *sequence, const brt_launch *launches, int64_t count) {
    const int64_t held = sequence->launches.count;
    int phase = held ? ((brt_launch *)sequence->launches.items)[held - 1].phase : 0;
    for (int64_t i = 0; i < count; i++) {
        brt_launch launch = launches[i];
        phase += i == 0 || launch.phase != launches[i - 1].phase;
        launch.phase = phase;
        brt_sequence_append(sequence, &launch);
    }
    return BERTH_OK;
}

berth_status brt_gpu_launch(brt_gpu *gpu, const brt_launch *launch, berth_error *error) {
    if (gpu->capture) {
        return capture(gpu->capture, launch, 1);
    }
    berth_status status = brt_fail_if_lost(gpu, error);
    return status || is_empty(launch) ? status : launch_in_chunks(gpu, launch, error);
}

void brt_sequence_append(brt_sequence *sequence, const brt_launch *launch) {
    if (!is_empty(launch)) {
        brt_list_add(&sequence->launches, launch, sizeof *launch);
    }
}

berth_status brt_sequence_record(brt_gpu *gpu, brt_sequence *sequence, berth_error *error) {
    if (sequence->launches.lacked_memory) {
        return brt_no_memory(error, "a list of launches");
    }
    berth_status status = brt_fail_if_lost(gpu, error);
    return !status && gpu->driver->record && sequence->launches.count &&
                   gpu->fast_paths != BRT_NO_FAST_PATHS
               ? gpu->driver->record(gpu, sequence, error)
               : status;
}

berth_status brt_sequence_run(brt_gpu *gpu, const brt_sequence *sequence, berth_error *error) {
    if (gpu->capture) {
        return capture(gpu->capture, sequence->launches.items, sequence->launches.count);
    }
    berth_status status = brt_fail_if_lost(gpu, error);
    if (!status && sequence->recording && !brt_gpu_is_in_callers_graph(gpu)) {
        return gpu->driver->replay(gpu, sequence->recording, error);
    }
    for (int i = 0; i < sequence->launches.count && !status; i++) {
        status = launch_in_chunks(gpu, (brt_launch *)sequence->launches.items + i, error);
    }
    return status;
}

void brt_sequence_free(brt_gpu *gpu, brt_sequence *sequence) {
    if (sequence->recording && !brt_is_lost(gpu)) {
        gpu->driver->forget(gpu, sequence->recording);
    }
    brt_free(sequence->launches.items);
    *sequence = (brt_sequence){0};
}
