#include "sparse/driver/placement/records.h"

#include "base/error.h"
#include "base/memory.h"
#include "base/words.h"
#include "device/cache.h"
#include "os/file.h"
#include "os/system.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>
#include <zlib.h>

enum { SECONDS_PER_DAY = 86400 };

typedef struct {
    uint64_t seal; /* of the record and the circumstances that it was made in */
    brt_gpu_record record;
} sealed_record;

static uLong add_text(uLong sum, const char *text) {
    return crc32_z(sum, (const Bytef *)text, strlen(text) + 1);
}

static uLong add_number(uLong sum, int64_t number) {
    return crc32_z(sum, (const Bytef *)&number, sizeof number);
}

static bool steers_drivers(const char *setting) {
    static const char *const prefixes[] = {
        "LD_",  "CUDA_", "NVIDIA_",  "OCL_",  "OPENCL_",         "HSA_", "HIP_", "ROCR_",
        "GPU_", "ZE_",   "RUSTICL_", "ROCM_", "BERTH_FAST_PATHS"};
    for (size_t i = 0; i < BRT_LENGTH(prefixes); i++) {
        if (brt_after(setting, prefixes[i])) {
            return true;
        }
    }
    return false;
}

/* Covers what decides which drivers load and how they number the GPUs.
 * A record also ends with its day, in case something else has changed. */
static uint64_t seal_of(const char *id, const brt_gpu_record *record) {
    uLong sum = add_text(add_text(0, BERTH_VERSION), id);
    sum = add_number(add_number(sum, (int64_t)brt_driver_stamp()), time(NULL) / SECONDS_PER_DAY);
    uint64_t settings = 0;
    for (char **setting = environ; setting && *setting; setting++) {
        settings += steers_drivers(*setting) ? add_text(0, *setting) : 0;
    }
    return crc32_z(add_number(sum, (int64_t)settings), (const Bytef *)record, sizeof *record);
}

uint32_t brt_record_key(const char *id) {
    return (uint32_t)add_text(0, id);
}

static bool find_path(const char *id, char path[PATH_MAX]) {
    return brt_cache_path("gpu", brt_record_key(id), path);
}

bool brt_recall_gpu(const char *id, brt_gpu_record *record) {
    char path[PATH_MAX];
    FILE *file = find_path(id, path) ? fopen(path, "re") : NULL;
    if (!file) {
        return false;
    }
    sealed_record kept;
    bool holds = fread(&kept, sizeof kept, 1, file) == 1 && kept.seal == seal_of(id, &kept.record);
    fclose(file);
    if (holds) {
        *record = kept.record;
    }
    return holds;
}

static void write_record(FILE *stream, const void *sealed) {
    fwrite(sealed, sizeof(sealed_record), 1, stream);
}

void brt_remember_gpu(const char *id, const brt_gpu_record *record) {
    char path[PATH_MAX];
    if (!find_path(id, path)) {
        return;
    }
    brt_make_cache_folder(path);
    berth_error error;
    if (brt_write_file(path, write_record, &(sealed_record){seal_of(id, record), *record},
                       &error)) {
        brt_log(BERTH_LOG_DETAIL, "the GPU will be self-tested again: %s", error.message);
    }
}
