#include "sparse/driver/placement/self_test.h"

#include "base/error.h"
#include "base/words.h"
#include "sparse/driver/placement/known_system.h"
#include "sparse/driver/placement/records.h"

#include <berth/devices.h>

#include <stdatomic.h>
#include <stdio.h>
#include <string.h>

/* As discovery takes an API's name, and as its problems begin. */
static const struct {
    const char *name;
    const char *title;
} apis[] = {
    [BRT_CUDA] = {"cuda", "CUDA"}, [BRT_HIP] = {"hip", "HIP"}, [BRT_OPENCL] = {"opencl", "OpenCL"}};

enum { MOST_PASSES = 64 };

static _Atomic uint32_t passes[MOST_PASSES];

static uint32_t key_of(const char *subject) {
    return brt_record_key(subject) | 1;
}

static void keep_pass(const char *subject) {
    uint32_t key = key_of(subject);
    passes[key / 2 % MOST_PASSES] = key;
}

/* A pass on disk is kept too, since another process may replace its record. */
static bool has_passed(const char *subject) {
    uint32_t key = key_of(subject);
    bool passed =
        passes[key / 2 % MOST_PASSES] == key || brt_recall_gpu(subject, &(brt_gpu_record){0});
    if (passed) {
        keep_pass(subject);
    }
    return passed;
}

static void note_pass(const char *subject) {
    keep_pass(subject);
    brt_remember_gpu(subject, &(brt_gpu_record){0});
}

static berth_status find_fatal(brt_gpu_api api, const berth_problem *problems, int count,
                               berth_error *error) {
    for (const berth_problem *problem = problems; problem < problems + count; problem++) {
        if ((strcmp(problem->code, "probe-crashed") == 0 ||
             strcmp(problem->code, "timeout") == 0) &&
            brt_after(problem->reason, apis[api].title)) {
            return brt_fail(error, BERTH_NO_DEVICE, "%s cannot be used: %s %s", apis[api].name,
                            problem->reason, problem->remedy);
        }
    }
    return BERTH_OK;
}

berth_status brt_self_test_driver(brt_gpu_api api, berth_error *error) {
    /* HIP is tried in a child each time that it is loaded. */
    if (api == BRT_HIP || has_passed(apis[api].name)) {
        return BERTH_OK;
    }
    berth_machine *machine;
    berth_discovery_options options = {.size = sizeof options, .apis = apis[api].name};
    berth_status status = berth_discover(&options, &machine, error);
    if (status) {
        return status;
    }
    berth_host host = {.size = sizeof host};
    berth_read_host(machine, &host, NULL);
    status = find_fatal(api, host.problems, host.problem_count, error);
    bool any_works = false;
    for (int i = 0; i < berth_device_count(machine); i++) {
        berth_device device = {.size = sizeof device};
        berth_read_device(machine, i, &device, NULL);
        any_works |= device.status == BERTH_USABLE;
        status = status ? status : find_fatal(api, device.problems, device.problem_count, error);
    }
    berth_machine_free(machine);
    return any_works ? BERTH_OK : status;
}

berth_status brt_self_test_kernels(const brt_gpu *gpu, berth_error *error) {
    const brt_gpu_traits *traits = brt_gpu_traits_of(gpu);
    char subject[sizeof traits->spelling + sizeof traits->name];
    snprintf(subject, sizeof subject, "%s %s", traits->spelling, traits->name);
    if (has_passed(subject)) {
        return BERTH_OK;
    }
    /* OpenCL on a CPU is for testing the kernels, and a simulator would take minutes over this. */
    berth_status status = traits->is_cpu ? BERTH_OK : brt_solve_known_system(gpu, error);
    if (!status) {
        note_pass(apis[traits->api].name);
        note_pass(subject);
    }
    return status;
}
