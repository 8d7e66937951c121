/* The input is a capture. */
#include "fuzz/machine.h"

#include "discovery/machine.h"

#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t bytes) {
    char path[32];
    int file = memfd_create("capture", 0);
    snprintf(path, sizeof path, "/proc/self/fd/%d", file);
    berth_discovery_options options = {.size = sizeof options, .replay = path};
    berth_machine *machine;
    if (write(file, data, bytes) >= 0 && berth_discover(&options, &machine, NULL) == BERTH_OK) {
        check_report(&machine->report);
        berth_machine_free(machine);
    }
    close(file);
    return 0;
}
