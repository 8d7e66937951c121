/* The calls of <berth/devices.h>. */
#include "discovery/machine.h"

#include "base/memory.h"
#include "base/options.h"
#include "observe/capture.h"
#include "observe/timeout.h"
#include "observe/wddm.h"
#include "os/clock.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

static berth_status check_root(const berth_discovery_options *options, berth_error *error) {
    struct stat status;
    if (options->replay) {
        return brt_fail(error, BERTH_BAD_OPTION, "give a root or a capture to replay, not both");
    }
    if (strlen(options->root) >= BRT_ROOT_BYTES) {
        return brt_fail(error, BERTH_BAD_OPTION, "the root's path must be under %d bytes",
                        BRT_ROOT_BYTES);
    }
    if (!brt_can_observe_under(options->root)) {
        return brt_fail(error, BERTH_UNSUPPORTED,
                        "only Linux can read a root; replay a capture of that machine instead");
    }
    bool exists = stat(options->root, &status) == 0;
    return exists && S_ISDIR(status.st_mode)
               ? BERTH_OK
               : brt_fail(error, BERTH_BAD_FILE, "cannot read the root %s: %s", options->root,
                          strerror(exists ? ENOTDIR : errno));
}

static berth_status settle_options(berth_discovery_options *options, berth_error *error) {
    unsigned apis;
    int source;
    bool runs;
    const char *forced = getenv("BERTH_MEMORY_SOURCE");
    if (!options->memory_source && forced && *forced) {
        options->memory_source = forced;
    }
    berth_status status = brt_settle_timeout(&options->timeout_seconds, error);
    status = status ? status : brt_parse_apis(options->apis, &apis, error);
    status = status ? status : brt_parse_memory_source(options->memory_source, &source, error);
    if (!status && options->cuda_archs) {
        status = brt_cuda_build_runs(options->cuda_archs, 0, &runs, error);
    }
    return !status && options->root ? check_root(options, error) : status;
}

/* The options that bear on the report are facts too, so that a capture has them. */
static void note_options(brt_facts *facts, const berth_discovery_options *options) {
    const char *const notes[][2] = {{"apis", options->apis},
                                    {"memory_source", options->memory_source},
                                    {"cuda_archs", options->cuda_archs},
                                    {"holds_context", options->holds_context ? "1" : NULL}};
    for (size_t i = 0; i < BRT_LENGTH(notes); i++) {
        if (notes[i][1]) {
            brt_set_fact(facts, "asked/", notes[i][0], notes[i][1]);
        }
    }
}

static berth_status gather_facts(berth_machine *machine, const berth_discovery_options *options,
                                 berth_error *error) {
    brt_facts *facts = &machine->facts;
    char rocblas[PATH_MAX] = "";
    berth_status status =
        options->replay ? brt_read_capture(options->replay, facts, error) : BERTH_OK;
    if (!status && options->rocblas) {
        brt_forget_facts(facts, "rocblas/");
        status = brt_observe_rocblas(facts, options->rocblas, rocblas, error);
    }
    note_options(facts, options);
    if (!status && !options->replay) {
        machine->files = (brt_files){.facts = facts, .root = options->root ? options->root : ""};
        brt_observe_machine(machine, options, rocblas);
        machine->files.root = NULL;
    }
    return status;
}

/* Reading every process's descriptors is slow, so it waits until somebody would be named. */
static bool wants_drm_clients(const berth_machine *machine) {
    bool wants = false;
    for (int i = 0; i < machine->report.count; i++) {
        const brt_device *device = machine->report.devices[i];
        wants |= strcmp(device->driver, "nvidia") != 0 && device->sysfs.facts &&
                 (device->is_busy || device->shown.status == BERTH_BUSY ||
                  machine->extras & BRT_LISTS_CLIENTS);
    }
    return wants && !machine->is_replay;
}

static void assess(berth_machine *machine, const char *root) {
    brt_assess(&machine->facts, &machine->report);
    if (wants_drm_clients(machine)) {
        brt_files files = {.facts = &machine->facts, .root = root};
        brt_observe_drm_clients(&files);
        brt_observe_processes(&files);
        brt_report_free(&machine->report);
        brt_assess(&machine->facts, &machine->report);
    }
}

berth_status brt_discover(const berth_discovery_options *given, unsigned extras,
                          berth_machine **result, berth_error *error) {
    if (!result) {
        return brt_fail(error, BERTH_NULL_POINTER, "the place for the machine is NULL");
    }
    *result = NULL;
    berth_discovery_options options;
    berth_status status =
        brt_import_struct(&options, sizeof options, given, "berth_discovery_options", error);
    status = status ? status : settle_options(&options, error);
    if (status) {
        return status;
    }
    berth_machine *machine = BRT_NEW_ZEROED(berth_machine, 1);
    if (!machine) {
        return brt_no_memory(error, "the list of devices");
    }
    pthread_mutex_init(&machine->facts_lock, NULL);
    pthread_mutex_init(&machine->report_lock, NULL);
    machine->extras = extras;
    machine->is_replay = options.replay != NULL;
    machine->timeout_ms = 1000 * options.timeout_seconds;
    status = gather_facts(machine, &options, error);
    if (!status) {
        assess(machine, options.root ? options.root : "");
        if (machine->facts.incomplete || machine->report.incomplete) {
            status = brt_no_memory(error, "the list of devices");
        }
    }
    if (status) {
        berth_machine_free(machine);
    } else {
        *result = machine;
    }
    return status;
}

berth_status berth_discover(const berth_discovery_options *options, berth_machine **machine,
                            berth_error *error) {
    return brt_discover(options, 0, machine, error);
}

void berth_machine_free(berth_machine *machine) {
    if (machine) {
        brt_stop_monitor(&machine->monitor);
        brt_report_free(&machine->report);
        brt_files_free(&machine->files);
        brt_facts_free(&machine->facts);
        pthread_mutex_destroy(&machine->facts_lock);
        pthread_mutex_destroy(&machine->report_lock);
        brt_free(machine);
    }
}

static berth_status no_machine(berth_error *error) {
    return brt_fail(error, BERTH_NULL_POINTER, "the machine is NULL");
}

int berth_device_count(const berth_machine *machine) {
    return machine ? machine->report.count : 0;
}

static berth_status read_part(const berth_machine *machine, void *theirs, const void *ours,
                              size_t bytes, const char *name, berth_error *error) {
    pthread_mutex_t *lock = (pthread_mutex_t *)&machine->report_lock;
    pthread_mutex_lock(lock);
    berth_status status = brt_export_struct(theirs, ours, bytes, name, error);
    pthread_mutex_unlock(lock);
    return status;
}

berth_status berth_read_device(const berth_machine *machine, int index, berth_device *device,
                               berth_error *error) {
    if (!machine) {
        return no_machine(error);
    }
    if (index < 0 || index >= machine->report.count) {
        return brt_fail(error, BERTH_BAD_INDEX, "there is no device %d: the machine has %d", index,
                        machine->report.count);
    }
    return read_part(machine, device, &machine->report.devices[index]->shown, sizeof *device,
                     "berth_device", error);
}

berth_status berth_read_host(const berth_machine *machine, berth_host *host, berth_error *error) {
    return machine
               ? read_part(machine, host, &machine->report.host, sizeof *host, "berth_host", error)
               : no_machine(error);
}

berth_status berth_write_capture(const berth_machine *machine, const char *path,
                                 berth_error *error) {
    if (!machine || !path) {
        return brt_fail(error, BERTH_NULL_POINTER, "the machine or the path is NULL");
    }
    pthread_mutex_t *lock = (pthread_mutex_t *)&machine->facts_lock;
    pthread_mutex_lock(lock);
    berth_status status = brt_write_capture(path, &machine->facts, error);
    pthread_mutex_unlock(lock);
    return status;
}

/* Starting NVML wakes every NVIDIA card, so it waits until all of them are awake. */
static bool may_ask_nvml(const berth_machine *machine) {
    bool all_awake = true;
    for (int i = 0; i < machine->report.count; i++) {
        const brt_device *device = machine->report.devices[i];
        all_awake &= device->shown.vendor != BERTH_NVIDIA || !brt_is_suspended(&device->sysfs);
    }
    return all_awake || machine->monitor.has_nvml;
}

static void ask_about(berth_machine *machine, const brt_device *device, double deadline_ms) {
    const brt_fact_prefix *nvml = &device->records[BERTH_NVML];
    char command[64];
    brt_fact_prefix answer;
    if (brt_is_suspended(&device->sysfs)) {
        return;
    }
    if (brt_fact(nvml, "free") && may_ask_nvml(machine)) {
        snprintf(command, sizeof command, "nvml read %d %d", device->shown.apis[BERTH_NVML].index,
                 (int)brt_fact_number(nvml, "slice"));
        answer = brt_inner_prefix(nvml, "now");
    } else if (device->shown.vendor == BERTH_INTEL && brt_fact(&device->ioctl, "free")) {
        snprintf(command, sizeof command, "%s read %d", device->driver, (int)device->render_minor);
        answer = brt_inner_prefix(&device->ioctl, "now");
    } else {
        return;
    }
    brt_ask_monitor(&machine->monitor, machine->probe, command, &machine->facts, answer.text,
                    deadline_ms);
}

berth_status berth_refresh(berth_machine *machine, berth_error *error) {
    if (!machine) {
        return no_machine(error);
    }
    if (machine->is_replay) {
        return BERTH_OK;
    }
    pthread_mutex_lock(&machine->facts_lock);
    double deadline_ms = brt_now_ms() + machine->timeout_ms;
    machine->facts.incomplete = false;
    brt_set_fact(&machine->facts, "asked/", "refreshed", "1");
    brt_reread_files(&machine->files);
    for (int i = 0; *machine->probe && i < machine->report.count; i++) {
        ask_about(machine, machine->report.devices[i], deadline_ms);
    }
    if (*machine->probe && brt_is_windows(&machine->facts)) {
        char command[48];
        brt_spell_usage_command(command);
        brt_ask_monitor(&machine->monitor, machine->probe, command, &machine->facts,
                        BRT_USAGE "now/", deadline_ms);
    }
    bool is_whole = !machine->facts.incomplete;
    if (is_whole) {
        pthread_mutex_lock(&machine->report_lock);
        brt_assess_memory(&machine->report);
        pthread_mutex_unlock(&machine->report_lock);
    }
    pthread_mutex_unlock(&machine->facts_lock);
    return is_whole ? BERTH_OK : brt_no_memory(error, "the new figures");
}
