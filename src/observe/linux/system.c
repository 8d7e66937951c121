#include "observe/linux/files.h"

bool brt_can_observe_under(const char *root) {
    (void)root;
    return true;
}

void brt_observe_system(brt_files *files) {
    brt_observe_gpus(files);
    brt_observe_host(files);
    brt_observe_modules(files);
    brt_observe_cgroups(files);
}

void brt_observe_memory(brt_files *files, int64_t address, bool may_be_amd) {
    brt_observe_gpu_at(files, address, may_be_amd);
    brt_observe_host_memory(files);
    brt_observe_cgroups(files);
}
