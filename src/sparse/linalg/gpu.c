/* The operations as launches. */
#include "sparse/linalg/devices.h"

#include "base/numbers.h"
#include "device/launch.h"

extern const char brt_linalg_source[];
extern const brt_cuda_image brt_linalg_float64[], brt_linalg_complex128[];

#define KERNEL_NAME(name) "brt_" #name,
#define REDUCTION_NAME(name, how) KERNEL_NAME(name)

const brt_gpu_code *brt_operations_code(bool is_complex) {
    static const char *const names[] = {OPERATIONS(KERNEL_NAME, REDUCTION_NAME, KERNEL_NAME)
                                            ROW_PASSES(KERNEL_NAME) "brt_join_parts",
                                        NULL};
    static const brt_gpu_code codes[] = {
        {brt_linalg_source, names, "-DREAL=double -DWIDTH=1", brt_linalg_float64},
        {brt_linalg_source, names, "-DREAL=double -DCOMPLEX=1 -DWIDTH=1", brt_linalg_complex128}};
    return &codes[is_complex];
}

berth_status brt_load_operations(brt_queue *queue, berth_error *error) {
    return brt_gpu_load(queue->gpu, brt_operations_code(queue->is_complex), queue->kernels, error);
}

static void launch_for_each_vector(brt_queue *queue, brt_launch launch, const brt_dense *block) {
    launch.groups[1] = block->batch;
    launch.groups[2] = block->cols;
    if (!queue->failure.status) {
        brt_gpu_launch(queue->gpu, &launch, &queue->failure);
    }
}

#define ARGUMENT(type, name) on.name,

void brt_run_on_gpu(brt_queue *queue, const brt_call *call, int parts) {
    work_arrays on = call->on;
    work_numbers with = call->with;
    on.results = parts ? queue->parts : queue->tickets;
    const void *arrays[] = {WORK_ARRAYS(ARGUMENT)};
    const brt_task_range whole = {.groups =
                                      parts ? parts : (int)brt_divide_up(with.count, THREADS)};
    const brt_task_range *ranges = call->ranges ? call->ranges->items : &whole;
    for (int64_t i = 0; i < (call->ranges ? call->ranges->count : 1); i++) {
        with.first_task = ranges[i].first_task;
        with.end_task = ranges[i].end_task;
        with.is_chained = ranges[i].is_chained;
        with.groups = ranges[i].groups;
        launch_for_each_vector(queue,
                               brt_make_launch(queue->kernels[call->operation], with.groups,
                                               call->ranges ? TASK_THREADS : THREADS, &with,
                                               sizeof with, arrays, sizeof arrays),
                               &call->to);
    }
}

static void launch_rows(brt_queue *queue, const brt_row_pass *pass, brt_operation operation,
                        row_numbers with) {
    const row_arrays on = pass->on;
    const void *arrays[] = {ROW_ARRAYS(ARGUMENT)};
    launch_for_each_vector(queue,
                           brt_make_launch(queue->kernels[operation], with.groups, THREADS, &with,
                                           sizeof with, arrays, sizeof arrays),
                           &pass->y);
}

void brt_pass_on_gpu(brt_queue *queue, const brt_row_pass *pass) {
    const brt_product *product = pass->product;
    row_numbers with = pass->with;
    for (with.is_finishing = 0; with.is_finishing < 2; with.is_finishing++) {
        with.first_group = with.end_group;
        with.end_group = product->group_ends[with.is_finishing];
        with.first_part += with.groups;
        with.groups =
            pass->on.parts ? product->parts[with.is_finishing] : with.end_group - with.first_group;
        launch_rows(queue, pass, OPERATION_FIRST_ROW_PASS + pass->pass, with);
    }
    if (pass->on.parts) {
        with.groups = 1;
        launch_rows(queue, pass, OPERATION_JOIN_PARTS, with);
    }
}
