#include "fit/plan/budgets.h"

#include "base/error.h"
#include "base/numbers.h"
#include "base/words.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void brt_adopt_prefix(brt_budgets *budgets, const char *name, size_t letters) {
    for (int gpu = 0; gpu < budgets->gpu_count; gpu++) {
        brt_allowance *each = &budgets->gpus[gpu];
        snprintf(each->name, sizeof each->name, "%.*s%d", (int)letters, name, each->number);
    }
    budgets->names_are_guessed = false;
    budgets->widens_cache = !brt_after(name, "Vulkan") && !brt_after(name, "SYCL");
}

berth_status brt_find_gpu(brt_budgets *budgets, const char *name, size_t length, int *gpu,
                          berth_error *error) {
    size_t letters = 0;
    while (letters < length && isascii(name[letters]) && isalpha(name[letters])) {
        letters++;
    }
    if (budgets->names_are_guessed && letters > 0 && letters < length) {
        brt_adopt_prefix(budgets, name, letters);
    }
    char known[BRT_MOST_GPUS * sizeof budgets->host.name + 1] = " none";
    int used = 0;
    for (*gpu = 0; *gpu < budgets->gpu_count; ++*gpu) {
        const char *own = budgets->gpus[*gpu].name;
        if (!strncmp(own, name, length) && !own[length]) {
            return BERTH_OK;
        }
        used += snprintf(known + used, sizeof known - used, " %s", own);
    }
    return brt_fail(error, BERTH_NO_DEVICE, "there is no GPU named '%.*s' to plan for; there is%s",
                    (int)length, name, known);
}

berth_status brt_select_gpus(brt_budgets *budgets, const char *list, berth_error *error) {
    brt_allowance chosen[BRT_MOST_GPUS];
    int count = 0;
    for (bool more = strcmp(list, "none") != 0; more; count++) {
        size_t length = strcspn(list, ",");
        int gpu;
        berth_status status = brt_find_gpu(budgets, list, length, &gpu, error);
        if (status) {
            return status;
        }
        chosen[count] = budgets->gpus[gpu];
        brt_drop_gpu(budgets, gpu);
        more = list[length];
        list += length + more;
    }
    memcpy(budgets->gpus, chosen, count * sizeof *chosen);
    budgets->gpu_count = count;
    return BERTH_OK;
}

void brt_drop_gpu(brt_budgets *budgets, int gpu) {
    budgets->gpu_count--;
    memmove(&budgets->gpus[gpu], &budgets->gpus[gpu + 1],
            (budgets->gpu_count - gpu) * sizeof *budgets->gpus);
}

/* However small the margin is, it covers the back end's own memory. */
static int64_t taken(const brt_budgets *budgets, brt_bytes usage, bool keeps_margin) {
    return brt_total(usage) + (keeps_margin ? brt_max(budgets->margin, usage.runtime) : 0);
}

/* A GPU whose budget exceeds the host's figure reaches memory that the host does not count, such
 * as a carve-out. The pool is then that budget, and is still counted once. */
static int64_t host_pool_left(const brt_budgets *budgets, const brt_bytes usage[],
                              bool keeps_margin) {
    int64_t pool = budgets->host.bytes;
    int64_t used = brt_total(usage[budgets->gpu_count]);
    for (int gpu = 0; gpu < budgets->gpu_count; gpu++) {
        const brt_allowance *each = &budgets->gpus[gpu];
        int64_t bytes = taken(budgets, usage[gpu], keeps_margin);
        if (each->shares_host) {
            pool = brt_max(pool, each->bytes);
            used += bytes;
        } else {
            used += brt_max(brt_min(bytes, each->bytes) - each->own_bytes, 0);
        }
    }
    return pool - used;
}

static int64_t left(const brt_budgets *budgets, const brt_bytes usage[], int device,
                    bool keeps_margin) {
    if (device == budgets->gpu_count) {
        /* With no GPU the host is the device, and keeps the margin. */
        int64_t alone =
            budgets->host.bytes - taken(budgets, usage[device], keeps_margin && device == 0);
        return brt_min(alone, host_pool_left(budgets, usage, keeps_margin));
    }
    int64_t bytes = budgets->gpus[device].bytes;
    for (int gpu = 0; gpu < budgets->gpu_count; gpu++) {
        if (budgets->gpus[gpu].pool == budgets->gpus[device].pool) {
            bytes -= taken(budgets, usage[gpu], keeps_margin);
        }
    }
    return bytes;
}

int64_t brt_left_over(const brt_budgets *budgets, const brt_bytes usage[], int device) {
    int64_t bytes = left(budgets, usage, device, false);
    bool shares_host = device < budgets->gpu_count && budgets->gpus[device].shares_host;
    return shares_host ? brt_min(bytes, host_pool_left(budgets, usage, false)) : bytes;
}

int64_t brt_spare(const brt_budgets *budgets, const brt_bytes usage[], int device) {
    return left(budgets, usage, device, true);
}
