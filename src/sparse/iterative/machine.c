#include "sparse/iterative/machine.h"

#include "base/error.h"
#include "base/memory.h"
#include "base/numbers.h"

#include <math.h>
#include <string.h>

/* A first guess, which the throttles replace by what they measure. */
#define MS_PER_ITEM 2e-6

typedef struct {
    void *pointer;
    void *host; /* a table's contents, or the CPU's space */
    int64_t bytes;
} declared_array;

static declared_array *array_at(const brt_machine *machine, int64_t index) {
    return (declared_array *)machine->arrays.items + index;
}

static void point(const declared_array *array, void *memory) {
    memcpy(array->pointer, &memory, sizeof memory);
}

void brt_machine_start(brt_machine *machine, brt_gpu *gpu, int threads) {
    *machine = (brt_machine){.gpu = gpu, .threads = threads, .most_vectors = 1};
    for (int operation = 0; operation < OPERATION_COUNT; operation++) {
        machine->throttles[operation] = brt_throttle_of(threads, MS_PER_ITEM);
    }
}

static void release_device(brt_machine *machine) {
    if (machine->device_arrays) {
        brt_gpu_wait(machine->gpu, NULL);
        brt_gpu_release_group(machine->gpu, machine->device_arrays, (int)machine->arrays.count + 2);
    }
    brt_free(machine->device_arrays);
    machine->device_arrays = NULL;
}

void brt_machine_free(brt_machine *machine) {
    release_device(machine);
    for (int64_t i = 0; i < machine->arrays.count; i++) {
        brt_free(array_at(machine, i)->host);
    }
    brt_list_free(&machine->arrays);
    brt_free(machine->parts);
    *machine = (brt_machine){0};
}

berth_status brt_machine_status(brt_machine *machine, berth_error *error) {
    berth_status status = machine->failure.status;
    if (status && error) {
        *error = machine->failure;
    }
    machine->failure.status = BERTH_OK;
    return status;
}

void brt_machine_lacks_memory(brt_machine *machine) {
    (void)brt_no_memory(&machine->failure, "the plan");
}

static bool declare(brt_machine *machine, declared_array array) {
    brt_list_add(&machine->arrays, &array, sizeof array);
    if (machine->arrays.lacked_memory) {
        brt_machine_lacks_memory(machine);
    }
    return !machine->arrays.lacked_memory;
}

void brt_declare_table(brt_machine *machine, void *pointer, int64_t count, size_t item_bytes) {
    declared_array table = {pointer, brt_allocate(count, item_bytes), count * (int64_t)item_bytes};
    if (!table.host || !declare(machine, table)) {
        brt_machine_lacks_memory(machine);
        brt_free(table.host);
        table.host = NULL;
    }
    point(&table, table.host);
}

void brt_declare_space(brt_machine *machine, double **pointer, int64_t count) {
    declare(machine, (declared_array){pointer, NULL, count * (int64_t)sizeof(double)});
}

static int64_t parts_bytes(const brt_machine *machine) {
    return (int64_t)machine->most_vectors * BRT_MOST_PARTS * (int64_t)sizeof(double);
}

int64_t brt_machine_bytes(const brt_machine *machine) {
    enum { ALIGNMENT = 256 };
    int64_t total = 2 * parts_bytes(machine);
    for (int64_t i = 0; i < machine->arrays.count; i++) {
        total += brt_round_up(brt_max(array_at(machine, i)->bytes, 1), ALIGNMENT);
    }
    return machine->gpu ? brt_gpu_group_bytes(machine->gpu, &total, 1) : total;
}

static berth_status reserve_on_cpu(brt_machine *machine, berth_error *error) {
    for (int64_t i = 0; i < machine->arrays.count; i++) {
        declared_array *array = array_at(machine, i);
        if (!array->host && !(array->host = brt_allocate(array->bytes, 1))) {
            return brt_no_memory(error, "the solver's vectors");
        }
        point(array, array->host);
    }
    return BERTH_OK;
}

/* The declared arrays are followed by the tickets, which start at zero, and the parts. */
static berth_status fill_device(brt_machine *machine, int64_t *bytes, berth_error *error) {
    const int count = (int)machine->arrays.count;
    for (int i = 0; i < count; i++) {
        bytes[i] = array_at(machine, i)->bytes;
    }
    bytes[count] = bytes[count + 1] = parts_bytes(machine);
    void **arrays = machine->device_arrays;
    berth_status status = brt_gpu_allocate_group(machine->gpu, bytes, count + 2, arrays, error);
    for (int i = 0; i <= count && !status; i++) {
        const void *host = i < count ? array_at(machine, i)->host : machine->parts;
        status = brt_gpu_upload(machine->gpu, arrays[i], 0, host, host ? bytes[i] : 0, error);
    }
    return status;
}

static berth_status reserve_on_gpu(brt_machine *machine, berth_error *error) {
    const int64_t count = machine->arrays.count;
    int64_t *bytes = BRT_NEW(int64_t, count + 2);
    machine->device_arrays = BRT_NEW_ZEROED(void *, count + 2);
    berth_status status = bytes && machine->device_arrays ? brt_load_operations(machine, error)
                                                          : brt_no_memory(error, "the plan");
    status = status ? status : fill_device(machine, bytes, error);
    brt_free(bytes);
    if (status) {
        release_device(machine);
        return status;
    }
    for (int64_t i = 0; i < count; i++) {
        declared_array *array = array_at(machine, i);
        brt_free(array->host);
        array->host = NULL;
        point(array, machine->device_arrays[i]);
    }
    machine->tickets = machine->device_arrays[count];
    machine->device_parts = machine->device_arrays[count + 1];
    return BERTH_OK;
}

berth_status brt_machine_reserve(brt_machine *machine, berth_error *error) {
    if (machine->is_reserved) {
        return BERTH_OK;
    }
    if (!machine->parts && !(machine->parts = brt_allocate_zeroed(parts_bytes(machine), 1))) {
        return brt_no_memory(error, "the solver's vectors");
    }
    berth_status status =
        machine->gpu ? reserve_on_gpu(machine, error) : reserve_on_cpu(machine, error);
    machine->is_reserved = !status;
    return status;
}

static void run(brt_machine *machine, const brt_work *given, int parts) {
    if (machine->failure.status || given->with.count == 0) {
        return;
    }
    brt_work work = *given;
    work.vectors = (int)brt_max(work.vectors, 1);
    if (machine->gpu) {
        machine->failure.status = brt_run_on_gpu(machine, &work, parts);
    } else {
        brt_run_on_cpu(machine, &work, parts);
    }
}

void brt_run(brt_machine *machine, const brt_work *work) {
    run(machine, work, 0);
}

#define NO_JOIN(name) 0,
#define JOIN_OF(name, how) how,

void brt_reductions(brt_machine *machine, const brt_work *work, double *results) {
    static const int joins[] = {OPERATIONS(NO_JOIN, JOIN_OF, NO_JOIN)};
    const int parts =
        (int)brt_min(brt_divide_up(work->with.count, BRT_ITEMS_PER_PART), BRT_MOST_PARTS);
    run(machine, work, parts);
    for (int64_t vector = 0; vector < brt_max(work->vectors, 1); vector++) {
        double result = 0;
        for (int part = 0; part < parts; part++) {
            result = join(joins[work->operation], result, machine->parts[vector * parts + part]);
        }
        results[vector] = machine->failure.status ? NAN : result;
    }
}

double brt_reduction(brt_machine *machine, const brt_work *work) {
    double result = 0;
    brt_reductions(machine, work, &result);
    return result;
}

int32_t brt_find(brt_machine *machine, const brt_work *work) {
    double found = brt_reduction(machine, work);
    return found > 0 ? work->with.count - (int32_t)found : -1;
}

void brt_put(brt_machine *machine, void *array, int64_t offset, const void *host, int64_t bytes) {
    if (machine->failure.status || bytes == 0) {
        return;
    }
    if (machine->gpu) {
        brt_gpu_upload(machine->gpu, array, offset, host, bytes, &machine->failure);
    } else {
        memmove((char *)array + offset, host, (size_t)bytes);
    }
}

void brt_get(brt_machine *machine, const void *array, int64_t offset, void *host, int64_t bytes) {
    if (machine->failure.status || bytes == 0) {
        return;
    }
    if (machine->gpu) {
        brt_gpu_download(machine->gpu, array, offset, host, bytes, &machine->failure);
    } else {
        memmove(host, (const char *)array + offset, (size_t)bytes);
    }
}
