#include "cli/discovery.h"
#include "cli/output.h"
#include "os/interrupts.h"

#include "discovery/machine.h"
#include "observe/capture.h"

#include <string.h>

static const char help[] =
    "usage: berth capture [[-o] FILE] [OPTIONS]\n\n"
    "Prints this machine's raw facts as JSON. --replay gives the same verdicts from them "
    "anywhere.\n"
    "They hold the GPUs' UUIDs, and no serial number, nor the name of a host, user or folder.\n\n"
    "  -o, --output FILE     write them to FILE\n";

static int save(const berth_machine *machine, const char *path, bool json) {
    berth_error error;
    if (!path) {
        return cli_print_json(brt_capture_as_json(&machine->facts));
    }
    brt_hold_interrupts(path);
    berth_status status = berth_write_capture(machine, path, &error);
    brt_release_interrupts();
    if (status) {
        return cli_fail(&error);
    }
    return json ? cli_print_json(json_pack("{s:i, s:i}", "devices", berth_device_count(machine),
                                           "facts", machine->facts.count))
                : EXIT_DONE;
}

int capture_command(int argc, char **argv) {
    static const struct option flags[] = {DISCOVERY_FLAGS,
                                          {"output", required_argument, NULL, 'o'},
                                          {"json", no_argument, NULL, 'j'},
                                          {"help", no_argument, NULL, 'h'},
                                          {0}};
    berth_discovery_options options = {.size = sizeof options};
    const char *path = NULL;
    bool json = false;
    for (int flag; (flag = getopt_long(argc, argv, ":o:h", flags, NULL)) != -1;) {
        if (flag == 'h') {
            return print_discovery_help(help);
        }
        if (flag == 'o') {
            path = optarg;
        } else if (flag == 'j') {
            json = true;
        } else if (take_discovery_flag(flag, argv, &options)) {
            return EXIT_BAD_INPUT;
        }
    }
    if (!path && optind < argc) {
        path = argv[optind++];
    }
    path = path && strcmp(path, "-") == 0 ? NULL : path;
    berth_error error;
    if (check_output(path, &options.replay, 1, &error)) {
        return cli_fail(&error);
    }
    berth_machine *machine = NULL;
    int status = discover_machine(argc, argv, &options, 0, &machine);
    status = status ? status : save(machine, path, json);
    berth_machine_free(machine);
    return status;
}
