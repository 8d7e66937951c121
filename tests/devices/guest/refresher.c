/* A program that keeps a machine open: for each device number on its input it refreshes, and prints
 * that device's available bytes. Its argument is the list of APIs to try, or else it is quick. */
#include <berth/devices.h>

#include <stdio.h>
#include <stdlib.h>

int main(int argc, char **argv) {
    berth_probe_main(argc, argv);
    berth_discovery_options options = {.size = sizeof options, .quick = argc < 2, .apis = argv[1]};
    berth_machine *machine = NULL;
    berth_device device = {.size = sizeof device};
    berth_error error;
    berth_status status = berth_discover(&options, &machine, &error);
    setvbuf(stdout, NULL, _IOLBF, 0);
    puts("ready");
    for (char line[16]; !status && fgets(line, sizeof line, stdin);) {
        status = berth_refresh(machine, &error);
        status = status ? status : berth_read_device(machine, atoi(line), &device, &error);
        printf("%lld\n", (long long)device.memory.available.bytes);
    }
    berth_machine_free(machine);
    if (status) {
        fprintf(stderr, "%s\n", error.message);
    }
    return status != BERTH_OK;
}
