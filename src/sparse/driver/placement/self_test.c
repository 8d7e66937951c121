#include "sparse/driver/placement/self_test.h"

#include "base/error.h"
#include "base/words.h"
#include "device/hip_runtime.h"
#include "observe/errand.h"
#include "sparse/driver/placement/known_system.h"
#include "sparse/driver/placement/records.h"
#include "sparse/factor/gpu/measure.h"

#include <inttypes.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* The second allows for the compiles of five programs. */
enum { MOST_PASSES = 64, TEST_TIMEOUTS = 40 };

#define FEMTOSECONDS_PER_MS 1e12

static _Atomic uint32_t passes[MOST_PASSES];

static void keep_pass(const char *subject) {
    const uint32_t key = brt_record_key(subject) | 1;
    passes[key / 2 % MOST_PASSES] = key;
}

/* A pass on disk is kept too, since another process may replace its record. */
static bool has_passed(const char *subject) {
    const uint32_t key = brt_record_key(subject) | 1;
    const bool passed =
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

typedef struct {
    char text[32];
} subject;

/* The driver and the device. */
static uint32_t identity_of(const brt_gpu *gpu) {
    const brt_gpu_traits *traits = brt_gpu_traits_of(gpu);
    char text[sizeof traits->spelling + sizeof traits->name + sizeof traits->driver];
    snprintf(text, sizeof text, "%s %s %s", traits->spelling, traits->name, traits->driver);
    return brt_record_key(text);
}

static subject kernels_on(uint32_t identity) {
    subject made;
    snprintf(made.text, sizeof made.text, "kernels %" PRIu32, identity);
    return made;
}

static subject opening_of(const brt_gpu_request *request) {
    subject made;
    snprintf(made.text, sizeof made.text, "%s:%d", brt_gpu_api_name(request->api), request->index);
    return made;
}

typedef struct {
    brt_gpu_request request;
    bool measures;
    void (*stage)(const char *name); /* in a probe */

    bool has_opened;
    uint32_t identity;
    brt_gpu_rates rates;
} self_test;

static berth_status test_here(self_test *test, berth_error *error) {
    brt_gpu *gpu;
    berth_status status = brt_gpu_open(&test->request, &gpu, error);
    test->has_opened = !status;
    if (status) {
        return status;
    }
    test->identity = identity_of(gpu);
    if (test->stage) {
        test->stage("solver");
    }
    /* OpenCL on a CPU is for testing the kernels, and a simulator would take minutes over this. */
    status = brt_gpu_traits_of(gpu)->is_cpu ? BERTH_OK : brt_solve_known_system(gpu, error);
    status = status || !test->measures ? status : brt_gpu_measure(gpu, &test->rates, error);
    /* The kernel takes a probe's context down faster than the runtime does. */
    if (!test->stage) {
        brt_gpu_close(gpu);
    }
    return status;
}

static int64_t next_number(const char **text) {
    char *end;
    const int64_t number = strtoll(*text, &end, 10);
    *text = end + (*end == ' ');
    return number;
}

/* The probe's side. Both lines hold whole numbers, which no locale changes, and then a text. */
static bool serve(const char *request, void (*stage)(const char *), char answer[BRT_LINE_BYTES]) {
    if (!(request = brt_after(request, BERTH_VERSION " "))) {
        return false;
    }
    self_test test = {.stage = stage};
    test.request.api = (brt_gpu_api)next_number(&request);
    test.request.index = (int)next_number(&request);
    test.measures = next_number(&request);
    berth_error error = {0};
    berth_status status =
        test.request.api == BRT_HIP ? brt_load_hip_unguarded(request, &error) : BERTH_OK;
    status = status ? status : test_here(&test, &error);
    snprintf(answer, BRT_LINE_BYTES, "%d %d %" PRIu32 " %.0f %.0f %.0f %d %s", (int)status,
             test.has_opened, test.identity, test.rates.flops_per_ms, test.rates.bytes_per_ms,
             test.rates.launch_ms * FEMTOSECONDS_PER_MS, test.rates.chains,
             status ? error.message : "");
    return true;
}

/* Any program with the solver in it may be started as its own probe. */
__attribute__((constructor)) static void offer_to_serve(void) {
    berth_private_offer_solver(serve);
}

/* `*stands` is false where the probe's verdict says nothing of this process: there is no probe, it
 * sees other libraries or devices, or this process holds the card or its memory. */
static berth_status test_in_probe(self_test *test, bool *stands, berth_error *error) {
    static const char *const titles[] = {
        [BRT_CUDA] = "CUDA", [BRT_HIP] = "HIP", [BRT_OPENCL] = "OpenCL"};
    const brt_gpu_api api = test->request.api;
    char runtime[PATH_MAX] = "";
    if (api == BRT_HIP) {
        brt_find_loaded_hip(runtime);
    }
    char command[PATH_MAX + 100];
    snprintf(command, sizeof command, "solver read " BERTH_VERSION " %d %d %d %s", (int)api,
             test->request.index, test->measures, runtime);
    char answer[BRT_LINE_BYTES] = "";
    berth_error cause;
    berth_status status = berth_private_errand(
        &(brt_errand){titles[api], command, -1, TEST_TIMEOUTS, answer}, &cause);
    *stands = status != BERTH_MISSING_LIBRARY;
    if (status) {
        return status != BERTH_DEVICE_FAILED
                   ? brt_fail(error, status, "%s", cause.message)
                   : brt_fail(error, BERTH_NO_DEVICE, "%s cannot be used: %s",
                              test->request.index < 0 ? brt_gpu_api_name(api)
                                                      : opening_of(&test->request).text,
                              cause.message);
    }
    const char *rest = answer;
    status = (berth_status)next_number(&rest);
    test->has_opened = next_number(&rest);
    test->identity = (uint32_t)next_number(&rest);
    test->rates.flops_per_ms = (double)next_number(&rest);
    test->rates.bytes_per_ms = (double)next_number(&rest);
    test->rates.launch_ms = (double)next_number(&rest) / FEMTOSECONDS_PER_MS;
    test->rates.chains = next_number(&rest);
    /* Loading HIP here would first make a context in a child, whatever the probe had against it. */
    const bool is_refused = api == BRT_HIP && !*runtime && status == BERTH_NO_DEVICE;
    *stands = is_refused || (test->has_opened && status != BERTH_OUT_OF_MEMORY);
    return status ? brt_fail(error, status, "%s", rest) : BERTH_OK;
}

bool brt_has_opened(const brt_gpu_request *request) {
    return has_passed(opening_of(request).text);
}

/* Fails if the API's libraries crash or hang a probe, as they then would the caller. */
static berth_status test_before_opening(const brt_gpu_request *request, berth_error *error) {
    if (brt_has_opened(request)) {
        return BERTH_OK;
    }
    self_test test = {.request = *request};
    bool stands;
    const berth_status status = test_in_probe(&test, &stands, error);
    if (stands && !status) {
        note_pass(kernels_on(test.identity).text);
        note_pass(opening_of(request).text);
    }
    return stands ? status : BERTH_OK;
}

static berth_status test_open_gpu(const brt_gpu *gpu, berth_error *error) {
    const uint32_t identity = identity_of(gpu);
    if (brt_gpu_traits_of(gpu)->is_cpu || has_passed(kernels_on(identity).text)) {
        return BERTH_OK;
    }
    self_test test = {.request = brt_request_for(gpu)};
    bool stands;
    berth_status status = test_in_probe(&test, &stands, error);
    if (!stands || (test.has_opened && test.identity != identity)) {
        status = test_here(&test, error);
    }
    if (!status) {
        note_pass(kernels_on(identity).text);
    }
    return status;
}

/* A caller who has a stream or an array has loaded the driver already. */
berth_status brt_open_self_tested(brt_opening **early, const brt_gpu_request *request,
                                  brt_gpu **gpu, berth_error *error) {
    const bool is_loaded = request->stream || request->array;
    berth_status status = is_loaded || *early ? BERTH_OK : test_before_opening(request, error);
    if (status || (status = brt_finish_opening(early, request, gpu, error))) {
        return status;
    }
    status = test_open_gpu(*gpu, error);
    if (status) {
        brt_gpu_close(*gpu);
        *gpu = NULL;
    } else if (!is_loaded && !brt_has_opened(request)) {
        note_pass(opening_of(request).text);
    }
    return status;
}

berth_status brt_self_test_and_measure(brt_gpu_record *record, berth_error *error) {
    self_test test = {.request = {.api = record->api, .index = record->index}, .measures = true};
    bool stands;
    berth_status status = test_in_probe(&test, &stands, error);
    status = stands ? status : test_here(&test, error);
    if (!status) {
        record->rates = test.rates;
        note_pass(kernels_on(test.identity).text);
        note_pass(opening_of(&test.request).text);
        brt_log(BERTH_LOG_DETAIL, "%s does %.0f GFLOP/s and %.0f GB/s, and a launch in %.2f us",
                opening_of(&test.request).text, test.rates.flops_per_ms / 1e6,
                test.rates.bytes_per_ms / 1e6, 1e3 * test.rates.launch_ms);
    }
    return status;
}
