/* planner cuda|hip DEVICE_MIB HOST_MIB opens a GPU as the solver does, and prints as JSON what it
 * would allow a plan of that size. A third number is the option memory_limit, in MiB. */
#include "base/numbers.h"
#include "sparse/driver/placement/budget.h"
#include "sparse/factor/triangular/schedule.h"

#include <berth/devices.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { LEVELS = 10000 };

static int64_t mib(const char *text) {
    return text ? strtoll(text, NULL, 10) * BRT_MIB : 0;
}

/* Of a substitution in which each unknown needs the one before. */
static int64_t count_launches(brt_gpu *gpu) {
    static int32_t levels[LEVELS], lengths[LEVELS], order[LEVELS];
    for (int32_t i = 0; i < LEVELS; i++) {
        levels[i] = i;
    }
    brt_schedule schedule = {0};
    brt_plan_schedule(gpu, (brt_items){LEVELS, levels, lengths}, 1, order, &schedule);
    const int64_t launches = schedule.ranges.count;
    brt_list_free(&schedule.ranges);
    brt_list_free(&schedule.undeclared);
    return launches;
}

int main(int argc, char **argv) {
    berth_probe_main(argc, argv);
    const brt_gpu_request request = {.api = strcmp(argv[1], "hip") ? BRT_CUDA : BRT_HIP};
    const brt_needs needs = {.device_bytes = mib(argv[2]), .host_bytes = mib(argv[3])};
    brt_place place = {.spelling = argv[1], .memory_limit = mib(argv[4])};
    brt_budget budget;
    berth_error error;
    if (brt_gpu_open(&request, &place.gpu, &error) || brt_read_budget(&place, 0, &budget, &error)) {
        fprintf(stderr, "%s\n", error.message);
        return EXIT_FAILURE;
    }
    printf("{\"available\": %lld, \"limit\": %lld, \"refusal\": \"%s\", \"cuts_launches\": %d, "
           "\"chained_launches\": %lld}\n",
           (long long)budget.available_bytes, (long long)budget.limit_bytes,
           brt_check_budget(&place, &budget, &needs, &error) ? error.message : "none",
           brt_gpu_traits_of(place.gpu)->launch_flops < INT64_MAX,
           (long long)count_launches(place.gpu));
    brt_gpu_close(place.gpu);
    return EXIT_SUCCESS;
}
