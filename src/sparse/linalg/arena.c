#include "sparse/linalg/arena.h"

#include "base/error.h"
#include "base/memory.h"
#include "base/numbers.h"

#include <string.h>

enum { ALIGNMENT = 256 };

typedef struct {
    brt_array_kind kind;
    void *pointer;
    void *host; /* a table's contents, or the CPU's space */
    int64_t bytes;
} declared_array;

static declared_array *array_at(const brt_arena *arena, int64_t index) {
    return (declared_array *)arena->arrays.items + index;
}

static void point(const declared_array *array, void *memory) {
    memcpy(array->pointer, &memory, sizeof memory);
}

static void drop_host_copy(declared_array *array) {
    if (array->kind != BRT_BORROWED) {
        brt_free(array->host);
    }
    array->host = NULL;
}

void brt_arena_lacks_memory(const brt_arena *arena) {
    (void)brt_no_memory(arena->failure, "the plan");
}

void brt_declare(brt_arena *arena, brt_array_kind kind, void *pointer, int64_t count,
                 size_t item_bytes) {
    declared_array array = {kind, pointer, NULL, count * (int64_t)item_bytes};
    if (kind == BRT_BORROWED) {
        memcpy(&array.host, pointer, sizeof array.host);
        if (!array.host || !arena->gpu) {
            return;
        }
    } else if (kind == BRT_TABLE) {
        array.host = brt_allocate(count, item_bytes);
    }
    if (kind == BRT_SPACE || array.host) {
        brt_list_add(&arena->arrays, &array, sizeof array);
    }
    if (arena->arrays.lacked_memory || (kind == BRT_TABLE && !array.host)) {
        brt_arena_lacks_memory(arena);
        drop_host_copy(&array);
    }
    point(&array, array.host);
}

int64_t brt_arena_bytes(const brt_arena *arena) {
    int64_t total = 0;
    for (int64_t i = 0; i < arena->arrays.count; i++) {
        total += brt_round_up(brt_max(array_at(arena, i)->bytes, 1), ALIGNMENT);
    }
    return arena->gpu && total ? brt_gpu_group_bytes(arena->gpu, &total, 1) : total;
}

static berth_status reserve_on_cpu(brt_arena *arena, berth_error *error) {
    for (int64_t i = 0; i < arena->arrays.count; i++) {
        declared_array *array = array_at(arena, i);
        if (!array->host && !(array->host = brt_allocate(array->bytes, 1))) {
            return brt_no_memory(error, "the solver's values and vectors");
        }
        point(array, array->host);
    }
    return BERTH_OK;
}

static void release_device(brt_arena *arena) {
    if (arena->device_arrays) {
        brt_gpu_wait(arena->gpu, NULL);
        brt_gpu_release_group(arena->gpu, arena->device_arrays, (int)arena->arrays.count);
    }
    brt_free(arena->device_arrays);
    arena->device_arrays = NULL;
}

static berth_status reserve_on_gpu(brt_arena *arena, berth_error *error) {
    const int count = (int)arena->arrays.count;
    int64_t *bytes = BRT_NEW(int64_t, count);
    void **arrays = arena->device_arrays = BRT_NEW_ZEROED(void *, count);
    for (int i = 0; bytes && i < count; i++) {
        bytes[i] = array_at(arena, i)->bytes;
    }
    berth_status status = bytes && arrays
                              ? brt_gpu_allocate_group(arena->gpu, bytes, count, arrays, error)
                              : brt_no_memory(error, "the plan");
    for (int i = 0; i < count && !status; i++) {
        const void *host = array_at(arena, i)->host;
        status = brt_gpu_upload(arena->gpu, arrays[i], 0, host, host ? bytes[i] : 0, error);
    }
    brt_free(bytes);
    for (int i = 0; i < count && !status; i++) {
        drop_host_copy(array_at(arena, i));
        point(array_at(arena, i), arrays[i]);
    }
    if (status) {
        release_device(arena);
    }
    return status;
}

berth_status brt_arena_reserve(brt_arena *arena, berth_error *error) {
    if (arena->is_reserved || arena->arrays.count == 0) {
        return BERTH_OK;
    }
    const berth_status status = (arena->gpu ? reserve_on_gpu : reserve_on_cpu)(arena, error);
    arena->is_reserved = !status;
    return status;
}

void brt_arena_free(brt_arena *arena) {
    release_device(arena);
    for (int64_t i = 0; i < arena->arrays.count; i++) {
        drop_host_copy(array_at(arena, i));
    }
    brt_list_free(&arena->arrays);
    *arena = (brt_arena){0};
}
