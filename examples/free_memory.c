/* A free-memory query for a runtime such as ggml, to call where it would call cudaMemGetInfo.
 * With an argument, the program reads that file from `berth capture` in place of this machine. */
#include <berth/devices.h>

#include <stdbool.h>
#include <stdio.h>
#include <strings.h>

/* Leaves the runtime's own figures alone, and returns false, where Berth does not know better.
 * `pci` is as cudaDeviceGetPCIBusId or hipDeviceGetPCIBusId gives it. */
static bool gpu_memory(berth_machine *machine, const char *pci, size_t *free, size_t *total) {
    berth_refresh(machine, NULL);
    for (int i = 0; i < berth_device_count(machine); i++) {
        berth_device gpu = {.size = sizeof gpu};
        if (!berth_read_device(machine, i, &gpu, NULL) && strcasecmp(gpu.pci, pci) == 0 &&
            gpu.memory.available.bytes >= 0 && gpu.memory.capacity.bytes >= 0) {
            *free = (size_t)gpu.memory.available.bytes;
            *total = (size_t)gpu.memory.capacity.bytes;
            return true;
        }
    }
    return false;
}

int main(int argc, char **argv) {
    /* Discover once, at start-up. The runtime has its context already, and needs no verdicts. */
    berth_discovery_options options = {.size = sizeof options,
                                       .quick = 1,
                                       .holds_context = 1,
                                       .replay = argc > 1 ? argv[1] : NULL};
    berth_machine *machine;
    berth_error error;
    if (berth_discover(&options, &machine, &error)) {
        fprintf(stderr, "%s\n", error.message);
        return 1;
    }
    for (int i = 0; i < berth_device_count(machine); i++) {
        berth_device gpu = {.size = sizeof gpu};
        size_t free;
        size_t total;
        berth_read_device(machine, i, &gpu, NULL);
        if (gpu_memory(machine, gpu.pci, &free, &total)) {
            printf("%s: %zu of %zu MiB free\n", gpu.pci, free >> 20, total >> 20);
        }
    }
    berth_machine_free(machine);
    return 0;
}
