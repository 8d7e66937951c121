#include "sparse/driver/placement/survey.h"

#include "base/error.h"
#include "base/memory.h"
#include "sparse/driver/placement/records.h"
#include "sparse/driver/placement/self_test.h"

#include <berth/devices.h>

#include <stdio.h>
#include <string.h>

static void set_obstacle(brt_gpu_record *record, const char *text) {
    record->index = -1;
    snprintf(record->obstacle, sizeof record->obstacle, "%.*s", (int)sizeof record->obstacle - 1,
             text);
}

static const char *verdict_reason(const berth_device *device) {
    return device->problem_count > 0 ? device->problems[0].reason
                                     : berth_verdict_name(device->status);
}

/* HIP compiles each program when it is first needed, so it can still fail after its test. */
static void test_second_way(const berth_view *opencl, brt_gpu_record *record) {
    brt_gpu_record second = {.api = BRT_OPENCL, .index = opencl->index};
    record->opencl_index = opencl->index;
    record->has_second_way = record->api == BRT_HIP && opencl->status == BERTH_USABLE &&
                             opencl->index >= 0 && !brt_self_test_and_measure(&second, NULL);
}

/* Says whether the record will still be true next time. */
static bool test_through_best_api(const berth_device *probed, brt_gpu_record *record) {
    static const berth_api views[] = {
        [BRT_CUDA] = BERTH_CUDA, [BRT_HIP] = BERTH_HIP, [BRT_OPENCL] = BERTH_OPENCL};
    bool is_usable = probed->status == BERTH_USABLE;
    bool lasts = is_usable || probed->status == BERTH_UNUSABLE;
    set_obstacle(record, is_usable ? "none of CUDA, HIP and OpenCL gives it double precision"
                                   : verdict_reason(probed));
    for (brt_gpu_api api = BRT_CUDA; is_usable && api <= BRT_OPENCL; api++) {
        const berth_view *view = &probed->apis[views[api]];
        if (view->status != BERTH_USABLE || view->index < 0 || view->fp64 == 0) {
            continue;
        }
        berth_error error;
        *record = (brt_gpu_record){.api = api, .index = view->index};
        if (!brt_self_test_and_measure(record, &error)) {
            test_second_way(&probed->apis[BERTH_OPENCL], record);
            return lasts;
        }
        set_obstacle(record, error.message);
        lasts &= error.status != BERTH_OUT_OF_MEMORY;
    }
    return lasts;
}

/* `probed` is the full discovery, which is made when the first GPU needs it. */
static void find_record(const berth_device *device, berth_machine **probed,
                        brt_gpu_record *record) {
    *record = (brt_gpu_record){0};
    if (!device->eligible) {
        set_obstacle(record, verdict_reason(device));
        return;
    }
    if (brt_recall_gpu(device->id, record)) {
        return;
    }
    berth_error error;
    berth_discovery_options options = {.size = sizeof options, .apis = "cuda,hip,opencl"};
    if (!*probed && berth_discover(&options, probed, &error)) {
        set_obstacle(record, error.message);
        return;
    }
    set_obstacle(record, "no probe found it");
    for (int i = 0; i < berth_device_count(*probed); i++) {
        berth_device twin = {.size = sizeof twin};
        if (!berth_read_device(*probed, i, &twin, NULL) && strcmp(twin.id, device->id) == 0 &&
            test_through_best_api(&twin, record)) {
            brt_remember_gpu(device->id, record);
        }
    }
}

static int64_t budget_of(const berth_device *device) {
    const berth_memory *memory = &device->memory;
    if (memory->available.bytes >= 0) {
        return memory->available.bytes;
    }
    brt_log(BERTH_LOG_WARNING, "how much memory %s has free is unknown", device->name);
    return memory->vulkan_budget.bytes >= 0 ? memory->vulkan_budget.bytes
           : memory->capacity.bytes >= 0    ? memory->capacity.bytes
                                            : INT64_MAX;
}

/* It counts as a little slower than the last candidate, so that it is tried after it. */
static void add_second_way(brt_survey *survey) {
    brt_candidate second = survey->candidates[survey->count - 1];
    if (second.record.has_second_way && survey->count < BRT_MOST_CANDIDATES) {
        second.record.api = BRT_OPENCL;
        second.record.index = second.record.opencl_index;
        second.record.rates.flops_per_ms *= 0.99;
        second.record.rates.bytes_per_ms *= 0.99;
        survey->candidates[survey->count++] = second;
    }
}

void brt_survey_gpus(brt_survey *survey) {
    *survey = (brt_survey){.obstacle = "no GPU was found"};
    berth_error error;
    berth_machine *machine;
    berth_machine *probed = NULL;
    if (berth_discover(
            &(berth_discovery_options){.size = sizeof(berth_discovery_options), .quick = 1},
            &machine, &error)) {
        snprintf(survey->obstacle, sizeof survey->obstacle, "%.300s", error.message);
        return;
    }
    for (int i = 0; i < berth_device_count(machine) && survey->count < BRT_MOST_CANDIDATES; i++) {
        berth_device device = {.size = sizeof device};
        brt_gpu_record record;
        berth_read_device(machine, i, &device, NULL);
        find_record(&device, &probed, &record);
        if (record.index < 0) {
            snprintf(survey->obstacle, sizeof survey->obstacle, "%.60s was passed over: %s",
                     device.name, record.obstacle);
        } else {
            survey->candidates[survey->count++] =
                (brt_candidate){.record = record,
                                .available_bytes = budget_of(&device),
                                .shares_host_memory = strcmp(device.memory.pool, "host") == 0};
            add_second_way(survey);
        }
    }
    berth_machine_free(probed);
    berth_machine_free(machine);
}
