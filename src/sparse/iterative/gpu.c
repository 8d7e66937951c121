/* The operations as launches. */
#include "sparse/iterative/machine.h"

#include "base/numbers.h"
#include "device/launch.h"

extern const char brt_iterative_source[];

#ifdef BRT_HAVE_PTX
extern const char brt_iterative_ptx[];
#define PTX brt_iterative_ptx
#else
#define PTX NULL
#endif

#define KERNEL_NAME(name) "brt_" #name,
#define REDUCTION_NAME(name, how) KERNEL_NAME(name)

berth_status brt_load_operations(brt_machine *machine, berth_error *error) {
    static const brt_gpu_code code = {
        .source = brt_iterative_source, .defines = "-DREAL=double -DWIDTH=1", .ptx = {{50, PTX}}};
    static const char *const names[] = {OPERATIONS(KERNEL_NAME, REDUCTION_NAME, KERNEL_NAME) NULL};
    return brt_gpu_load(machine->gpu, &code, names, machine->kernels, error);
}

#define ARGUMENT(type, name) work->on.name,

static berth_status launch(brt_machine *machine, const brt_work *work, int64_t groups,
                           int threads) {
    const void *arrays[] = {WORK_ARRAYS(ARGUMENT)};
    brt_launch one = brt_make_launch(machine->kernels[work->operation], groups, threads,
                                     &work->with, sizeof work->with, arrays, sizeof arrays);
    one.groups[1] = work->vectors;
    return brt_gpu_launch(machine->gpu, &one, &machine->failure);
}

static berth_status run_chain(brt_machine *machine, brt_work work) {
    const brt_task_range *ranges = work.ranges->items;
    work.on.results = machine->tickets;
    berth_status status = BERTH_OK;
    for (int64_t i = 0; i < work.ranges->count && !status; i++) {
        work.with.first_task = ranges[i].first_task;
        work.with.end_task = ranges[i].end_task;
        work.with.is_chained = ranges[i].is_chained;
        status = launch(machine, &work, ranges[i].groups, TASK_THREADS);
    }
    return status;
}

static berth_status run_reduction(brt_machine *machine, brt_work work, int parts) {
    work.on.results = machine->device_parts;
    berth_status status = launch(machine, &work, parts, ITEM_THREADS);
    return status ? status
                  : brt_gpu_download(machine->gpu, machine->device_parts, 0, machine->parts,
                                     (int64_t)parts * work.vectors * (int64_t)sizeof(double),
                                     &machine->failure);
}

berth_status brt_run_on_gpu(brt_machine *machine, const brt_work *work, int parts) {
    if (work->ranges) {
        return run_chain(machine, *work);
    }
    return parts > 0
               ? run_reduction(machine, *work, parts)
               : launch(machine, work, brt_divide_up(work->with.count, ITEM_THREADS), ITEM_THREADS);
}
