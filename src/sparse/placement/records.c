#include "sparse/placement/records.h"

#include "base/file.h"
#include "base/memory.h"

#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>

/* A GPU that would not work is tried again soon, since its owner may be mending it. */
enum { SECONDS_TO_SHUN = 600 };

#define HASH_START UINT64_C(0xCBF29CE484222325)

typedef struct {
    uint64_t stamp;
    brt_gpu_record record;
    uint64_t checksum;
} record_file;

/* FNV-1a. */
static uint64_t hash_bytes(uint64_t hash, const void *bytes, size_t count) {
    for (size_t i = 0; i < count; i++) {
        hash = (hash ^ ((const unsigned char *)bytes)[i]) * UINT64_C(0x100000001B3);
    }
    return hash;
}

static uint64_t hash_text(uint64_t hash, const char *text) {
    return text ? hash_bytes(hash, text, strlen(text) + 1) : hash_bytes(hash, "\xFF", 1);
}

static size_t read_bytes(const char *path, void *bytes, size_t count) {
    FILE *file = fopen(path, "re");
    if (!file) {
        return 0;
    }
    size_t got = fread(bytes, 1, count, file);
    fclose(file);
    return got;
}

uint64_t brt_machine_stamp(const berth_machine *machine) {
    static const char *const variables[] = {
        "CUDA_VISIBLE_DEVICES", "CUDA_DEVICE_ORDER", "ROCR_VISIBLE_DEVICES",
        "HIP_VISIBLE_DEVICES",  "GPU_DEVICE_ORDINAL", "HSA_OVERRIDE_GFX_VERSION",
        "ZE_AFFINITY_MASK",     "OCL_ICD_VENDORS",   "OCL_ICD_FILENAMES",
        "RUSTICL_ENABLE",       "LD_LIBRARY_PATH"};
    char boot[64];
    uint64_t hash = hash_text(HASH_START, BERTH_VERSION);
    hash = hash_bytes(hash, boot, read_bytes("/proc/sys/kernel/random/boot_id", boot, sizeof boot));
    struct stat libraries;
    if (stat("/etc/ld.so.cache", &libraries) == 0) {
        hash = hash_bytes(hash, &libraries.st_mtime, sizeof libraries.st_mtime);
    }
    for (size_t i = 0; i < BRT_LENGTH(variables); i++) {
        hash = hash_text(hash, getenv(variables[i]));
    }
    for (int i = 0; i < berth_device_count(machine); i++) {
        berth_device device = {.size = sizeof device};
        if (!berth_read_device(machine, i, &device, NULL)) {
            hash = hash_text(hash_text(hash, device.id), device.uuid);
        }
    }
    return hash;
}

static bool record_path(const char *id, char path[PATH_MAX]) {
    const char *cache = secure_getenv("XDG_CACHE_HOME");
    bool has_cache = cache && *cache == '/';
    const char *root = has_cache ? cache : secure_getenv("HOME");
    return root && *root == '/' &&
           snprintf(path, PATH_MAX, "%s%s/berth/speed-%016" PRIx64, root, has_cache ? "" : "/.cache",
                    hash_text(HASH_START, id)) < PATH_MAX;
}

static uint64_t checksum_of(const record_file *file) {
    return hash_bytes(HASH_START, file, offsetof(record_file, checksum));
}

bool brt_load_record(const char *id, uint64_t stamp, brt_gpu_record *record) {
    char path[PATH_MAX];
    record_file file;
    struct stat facts;
    if (!record_path(id, path) || stat(path, &facts) != 0 ||
        read_bytes(path, &file, sizeof file) != sizeof file || file.stamp != stamp ||
        file.checksum != checksum_of(&file)) {
        return false;
    }
    *record = file.record;
    return record->index >= 0 || time(NULL) - facts.st_mtime < SECONDS_TO_SHUN;
}

static void write_record(FILE *stream, const void *file) {
    fwrite(file, sizeof(record_file), 1, stream);
}

void brt_store_record(const char *id, uint64_t stamp, const brt_gpu_record *record) {
    char path[PATH_MAX];
    if (!record_path(id, path)) {
        return;
    }
    for (char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        mkdir(path, S_IRWXU);
        *slash = '/';
    }
    record_file file = {stamp, *record, 0};
    file.checksum = checksum_of(&file);
    brt_write_file(path, write_record, &file, NULL);
}
