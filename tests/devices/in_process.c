#include "devices/in_process.h"

#include <dirent.h>
#include <errno.h>
#include <string.h>
#include <sys/wait.h>

const berth_discovery_options through_cuda = {
    .size = sizeof through_cuda, .apis = "cuda", .probe = BUILD_DIR "/berth-probe"};

berth_device card_of(const berth_machine *machine) {
    berth_device device = {.size = sizeof device};
    for (int i = 0; berth_read_device(machine, i, &device, NULL) == BERTH_OK; i++) {
        if (!strcmp(device.uuid, nvidia_uuid(BUS))) {
            return device;
        }
    }
    return (berth_device){0};
}

int count_entries(const char *folder) {
    int count = 0;
    DIR *listing = opendir(folder);
    while (listing && readdir(listing)) {
        count++;
    }
    return listing && !closedir(listing) ? count : -1;
}

bool has_no_child(void) {
    return waitpid(-1, NULL, WNOHANG) < 0 && errno == ECHILD;
}

bool finds_the_card(berth_verdict verdict) {
    berth_machine *machine;
    bool found = !berth_discover(&through_cuda, &machine, NULL) && !berth_refresh(machine, NULL) &&
                 card_of(machine).status == verdict &&
                 card_of(machine).memory.driver_free.bytes == 15 * GIB;
    berth_machine_free(machine);
    return found;
}
