/* The input is a GGUF file, planned as a model and then as a projector. Its last byte also chooses
 * the settings. */
#include "base/memory.h"
#include "base/numbers.h"
#include "fit/network/projector.h"

#include <berth/fit.h>

#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

static const char *const settings[][8] = {
    {NULL},
    {"-fa", "off", "-np", "3", "-nkvo"},
    {"-ctk", "q8_0", "-ctv", "q4_0", "-ngl", "1"},
    {"-c", "1073741824", "-b", "1048576", "-ub", "1048576"},
    {"-ot", "ffn_(up|down)|^output=CPU", "--swa-full"},
};

static void check_usage(const berth_fit_usage *usage, int fits) {
    if (usage->model_bytes < 0 || usage->context_bytes < 0 || usage->compute_bytes < 0 ||
        (fits && usage->left_bytes < 0)) {
        abort();
    }
}

static void check_text(const char *text) {
    for (; *text; text++) {
        if (*text < ' ' || *text > '~') {
            abort();
        }
    }
}

static void plan(const char *path, const berth_fit_options *options) {
    berth_fit_plan *made;
    berth_error error;
    if (berth_fit(path, options, &made, &error)) {
        check_text(error.message);
    }
    for (int i = 0; made && i <= made->gpu_count; i++) {
        check_usage(i < made->gpu_count ? made->gpus[i] : made->host, made->fits);
    }
    berth_fit_plan_free(made);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t bytes) {
    char path[32];
    int file = memfd_create("model", 0);
    snprintf(path, sizeof path, "/proc/self/fd/%d", file);
    berth_fit_options options = {
        .size = sizeof options,
        .arguments = settings[bytes ? data[bytes - 1] % BRT_LENGTH(settings) : 0],
        .gpu_free_bytes = (const int64_t[]){2 * BRT_GIB, 3 * BRT_GIB / 2},
        .gpu_count = 2,
        .host_free_bytes = 8 * BRT_GIB,
    };
    if (write(file, data, bytes) >= 0) {
        plan(path, &options);
        brt_dag scratch = {0};
        brt_bytes projector;
        brt_gguf header = {0};
        (void)brt_size_projector(path, NULL, &header, &scratch, &projector, NULL);
        brt_gguf_free(&header);
        brt_dag_free(&scratch);
    }
    close(file);
    return 0;
}
