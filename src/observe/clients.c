#include "observe/system.h"

#include "base/memory.h"
#include "observe/wddm.h"

#include <stdlib.h>
#include <string.h>

void brt_observe_processes(brt_files *files) {
    static const char *const sources[] = {"nvml/", "pci/", BRT_USAGE};
    for (size_t i = 0; i < BRT_LENGTH(sources); i++) {
        for (brt_fact_prefix device = {0}; brt_next_prefix(files->facts, sources[i], &device);) {
            const brt_fact_prefix all = brt_inner_prefix(&device, "client");
            for (brt_fact_prefix client = {0}; brt_next_prefix(files->facts, all.text, &client);) {
                brt_observe_process(files, (int)strtol(client.text + strlen(all.text), NULL, 10));
            }
        }
    }
}
