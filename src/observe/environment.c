#include "observe/system.h"

#include "base/memory.h"

#include <unistd.h>

static const char *const variables[] = {
    "CUDA_VISIBLE_DEVICES=",       "CUDA_DEVICE_ORDER=",        "NVIDIA_VISIBLE_DEVICES=",
    "NVIDIA_DRIVER_CAPABILITIES=", "ROCR_VISIBLE_DEVICES=",     "HIP_VISIBLE_DEVICES=",
    "GPU_DEVICE_ORDINAL=",         "HSA_OVERRIDE_GFX_VERSION",  "HSA_XNACK=",
    "ZE_AFFINITY_MASK=",           "ZE_FLAT_DEVICE_HIERARCHY=", "ZE_ENABLE_PCI_ID_DEVICE_ORDER=",
};

void brt_observe_environment(brt_facts *facts) {
    for (char **entry = environ; entry && *entry; entry++) {
        const char *value = *entry;
        char name[64];
        if (brt_after(*entry, "LD_LIBRARY_PATH=")) {
            brt_set_fact(facts, "host/", "library_path", "present");
        }
        for (size_t i = 0; i < BRT_LENGTH(variables); i++) {
            if (brt_after(*entry, variables[i]) && brt_next_item(&value, "=", name, sizeof name)) {
                brt_set_fact(facts, "env/", name, value);
            }
        }
    }
}
