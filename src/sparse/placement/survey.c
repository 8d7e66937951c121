#include "sparse/placement/survey.h"

#include "base/error.h"
#include "sparse/gpu/measure.h"
#include "sparse/placement/records.h"

#include <stdio.h>
#include <string.h>

typedef struct {
    berth_machine *glanced; /* without starting any runtime */
    berth_machine *probed;  /* only once a record is missing */
    uint64_t stamp;
    brt_survey *survey;
} surveyor;

static void note_obstacle(const surveyor *s, const char *name, const char *cause) {
    snprintf(s->survey->obstacle, sizeof s->survey->obstacle, "%.50s: %.140s", name, cause);
}

static const char *first_problem(const berth_device *device) {
    return device->problem_count > 0 ? device->problems[0].reason
                                     : berth_verdict_name(device->status);
}

static bool find_probed(surveyor *s, const char *id, berth_device *device) {
    berth_error error;
    berth_discovery options = {.size = sizeof options, .apis = "cuda,opencl"};
    if (!s->probed && berth_discover(&options, &s->probed, &error)) {
        note_obstacle(s, "discovery failed", error.message);
        return false;
    }
    for (int i = 0; i < berth_device_count(s->probed); i++) {
        if (!berth_read_device(s->probed, i, device, NULL) && strcmp(device->id, id) == 0) {
            return true;
        }
    }
    return false;
}

static bool measure(const surveyor *s, const berth_device *device, brt_gpu_api api,
                    brt_gpu_record *record) {
    const berth_view *view = &device->apis[api == BRT_CUDA ? BERTH_CUDA : BERTH_OPENCL];
    if (view->status != BERTH_USABLE || view->index < 0) {
        return false;
    }
    if (view->fp64 == 0) {
        note_obstacle(s, device->name, "it has no double precision");
        return false;
    }
    berth_error error;
    brt_gpu *gpu;
    berth_status status =
        brt_gpu_open(&(brt_gpu_request){.api = api, .index = view->index}, &gpu, &error);
    if (!status) {
        status = brt_gpu_measure(gpu, &record->flops_per_ms, &record->bytes_per_ms, &error);
        brt_gpu_close(gpu);
    }
    if (status) {
        note_obstacle(s, device->name, error.message);
        return false;
    }
    record->api = api;
    record->index = view->index;
    return true;
}

static brt_gpu_record vet(surveyor *s, const berth_device *glanced) {
    brt_gpu_record record = {.index = -1};
    if (brt_load_record(glanced->id, s->stamp, &record)) {
        note_obstacle(s, glanced->name, "it failed a recent check; see 'berth doctor'");
        return record;
    }
    record.index = -1;
    berth_device device = {.size = sizeof device};
    if (find_probed(s, glanced->id, &device)) {
        note_obstacle(s, device.name, first_problem(&device));
        if (measure(s, &device, BRT_CUDA, &record) || measure(s, &device, BRT_OPENCL, &record) ||
            device.status != BERTH_BUSY) {
            brt_store_record(glanced->id, s->stamp, &record);
        }
    }
    return record;
}

static int64_t budget_of(const berth_memory *memory) {
    return memory->available.bytes >= 0  ? memory->available.bytes
           : memory->budget.bytes >= 0   ? memory->budget.bytes
           : memory->capacity.bytes >= 0 ? memory->capacity.bytes
                                         : INT64_MAX;
}

void brt_survey_gpus(brt_survey *survey) {
    *survey = (brt_survey){.obstacle = "there is no GPU"};
    surveyor s = {.survey = survey};
    berth_error error;
    berth_discovery options = {.size = sizeof options, .quick = 1};
    if (berth_discover(&options, &s.glanced, &error)) {
        note_obstacle(&s, "discovery failed", error.message);
        return;
    }
    s.stamp = brt_machine_stamp(s.glanced);
    for (int i = 0; i < berth_device_count(s.glanced) && survey->count < BRT_MOST_CANDIDATES; i++) {
        berth_device device = {.size = sizeof device};
        if (berth_read_device(s.glanced, i, &device, NULL)) {
            continue;
        }
        if (!device.eligible) {
            note_obstacle(&s, device.name, first_problem(&device));
            continue;
        }
        brt_gpu_record record = vet(&s, &device);
        if (record.index >= 0) {
            survey->candidates[survey->count++] = (brt_candidate){
                record, budget_of(&device.memory), strcmp(device.memory.pool, "host") == 0};
        }
    }
    berth_machine_free(s.glanced);
    berth_machine_free(s.probed);
}
