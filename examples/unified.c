/* Each GPU's unified-memory attributes, with no vendor's toolkit. -1 is unknown.
 * With an argument, it reads that file from `berth capture` in place of this machine. */
#include <berth/devices.h>

#include <stdio.h>

#define SHOW(attribute) printf(#attribute " : %d\n", gpu.unified.attribute)

int main(int argc, char **argv) {
    berth_discovery_options options = {.size = sizeof options, .replay = argc > 1 ? argv[1] : NULL};
    berth_machine *machine;
    berth_error error;
    if (berth_discover(&options, &machine, &error)) {
        fprintf(stderr, "%s\n", error.message);
        return 1;
    }
    for (int i = 0; i < berth_device_count(machine); i++) {
        berth_device gpu = {.size = sizeof gpu};
        berth_read_device(machine, i, &gpu, NULL);
        printf("Device %d :%s\n", i, gpu.name);
        SHOW(pageableMemoryAccess);
        SHOW(hostNativeAtomicSupported);
        SHOW(pageableMemoryAccessUsesHostPageTables);
        SHOW(directManagedMemAccessFromHost);
        SHOW(concurrentManagedAccess);
        SHOW(managedMemory);
    }
    berth_machine_free(machine);
    return 0;
}
