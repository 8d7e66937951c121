/* The probe's main loop: see observe/protocol.h. The verbs are
 *
 *     list [ARGUMENT]        describe every device
 *     check N [ARGUMENT]     make a context on one, and run the kernel
 *     check-slice UUID       the same for a MIG slice, of which CUDA shows a process only a few
 *     read ARGUMENTS         one device's memory, hiprtc's code, why a driver does not load, or
 *                            the solver's self-test
 */
#include "probe/probe.h"

#include "observe/child.h"
#include "observe/text.h"
#include "os/parent.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const brt_source *const common_sources[] = {&brt_nvml_source,
                                                   &brt_cuda_source,
                                                   &brt_hip_source,
                                                   &brt_rocblas_source,
                                                   &brt_level_zero_source,
                                                   &brt_sysman_source,
                                                   &brt_legacy_sysman_source,
                                                   &brt_opencl_source,
                                                   &brt_vulkan_source,
                                                   &brt_hip_context_source,
                                                   &brt_hiprtc_source,
                                                   &brt_solver_source,
                                                   NULL};

enum { MOST_SOURCES = 32 };

static const brt_source *sources[MOST_SOURCES];
static size_t source_count;
static bool is_last_request;
static bool loaded[MOST_SOURCES];
static int device_counts[MOST_SOURCES];

static void load_once(size_t which, const char *argument, bool counts) {
    if (!loaded[which] && sources[which]->load) {
        sources[which]->load(argument ? argument : "");
        if (counts) {
            int count = sources[which]->count();
            device_counts[which] = count < BRT_MOST_DEVICES ? count : BRT_MOST_DEVICES;
        }
        loaded[which] = true;
    }
}

static void list_devices(size_t which, const char *argument) {
    load_once(which, argument, true);
    brt_say("count", "%d", device_counts[which]);
    brt_stage("list");
    for (int i = 0; i < device_counts[which]; i++) {
        brt_speak_of(i);
        sources[which]->describe(i);
    }
}

static void check_device(size_t which, const char *arguments, bool is_slice) {
    char target[128] = "";
    brt_next_item(&arguments, " ", target, sizeof target);
    if (is_slice) {
        setenv("CUDA_VISIBLE_DEVICES", target, 1);
    }
    load_once(which, arguments, true);
    int64_t device = is_slice ? 0 : brt_parse_number(target);
    if (device < 0 || device >= device_counts[which]) {
        brt_give_up("failed", "it lists %d devices, and not device %s", device_counts[which],
                    target);
    }
    if (is_slice) {
        sources[which]->describe(0);
    }
    brt_stage("context");
    sources[which]->check((int)device);
}

void brt_begin_release(void) {
    if (is_last_request) {
        brt_end_answer("done");
        brt_quit(EXIT_SUCCESS);
    }
    brt_stage("release");
}

static void answer(const char *line) {
    const char *command = brt_after(line, BRT_LAST_REQUEST);
    is_last_request = command != NULL;
    command = command ? command : line;
    char name[32] = "";
    char verb[32] = "";
    brt_next_item(&command, " ", name, sizeof name);
    brt_next_item(&command, " ", verb, sizeof verb);
    size_t which = 0;
    while (which + 1 < source_count && strcmp(sources[which]->name, name) != 0) {
        which++;
    }
    const brt_source *source = sources[which];
    bool is_known = !strcmp(source->name, name);
    if (is_known && source->describe && !strcmp(verb, "list")) {
        list_devices(which, command);
    } else if (is_known && source->check && brt_after(verb, "check")) {
        check_device(which, command, !strcmp(verb, "check-slice"));
    } else if (is_known && source->read && command && !strcmp(verb, "read")) {
        load_once(which, NULL, false);
        source->read(command);
    } else {
        brt_give_up("skipped", "this berth-probe does not know '%s %s'", name, verb);
    }
    brt_end_answer("done");
}

static void add_sources(const brt_source *const *list) {
    while (*list) {
        sources[source_count++] = *list++;
    }
}

void berth_probe_main(int argc, char **argv) {
    if (argc != 2 || strcmp(argv[1], BRT_PROBE_ARGUMENT) != 0) {
        brt_be_own_probe();
        return;
    }
    FILE *commands = brt_join_parent(brt_report_crash);
    if (!commands) {
        brt_quit(EXIT_FAILURE);
    }
    setvbuf(stdout, NULL, _IONBF, 0);
    add_sources(common_sources);
    add_sources(brt_system_sources);
    for (char line[PATH_MAX + BRT_LINE_BYTES]; fgets(line, sizeof line, commands);) {
        line[strcspn(line, "\n")] = '\0';
        answer(line);
    }
    brt_quit(EXIT_SUCCESS);
}
