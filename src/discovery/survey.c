/* The order of a discovery: first every reading, so that memory is counted before any context
 * exists, and then a check of each device that the readings leave worth one. */
#include "discovery/machine.h"

#include "observe/supervisor.h"
#include "observe/wddm.h"
#include "os/clock.h"

#include <stdio.h>
#include <string.h>

typedef struct {
    brt_supervisor supervisor;
    brt_facts *facts;
    bool lists_clients;
    const char *rocblas;
    char rocblas_folder[PATH_MAX];
} survey;

static void add_list_probe(survey *run, const char *source) {
    bool is_rocblas = !strcmp(source, "rocblas");
    char request[PATH_MAX + 8];
    snprintf(request, sizeof request, "list %s",
             is_rocblas                                      ? run->rocblas
             : run->lists_clients && !strcmp(source, "nvml") ? "clients"
                                                             : "");
    brt_add_probe(&run->supervisor,
                  &(brt_probe){.source = source,
                               .request = request,
                               .libraries = is_rocblas ? run->rocblas_folder : NULL,
                               .answer = brt_prefix_at(run->facts, "%s/", source)});
}

static void add_list_probes(survey *run, const berth_discovery_options *options) {
    unsigned apis = 0;
    if (!options->quick) {
        brt_parse_apis(options->apis, &apis, NULL);
    }
    /* The slowest to start go first. */
    for (int api = 0; api < BRT_COMPUTE_APIS; api++) {
        if (apis >> api & 1) {
            add_list_probe(run, brt_probe_names[api]);
        }
    }
    add_list_probe(run, "nvml");
    if (apis >> BERTH_LEVEL_ZERO & 1) {
        add_list_probe(run, "sysman");
    }
    if (*run->rocblas && !options->quick) {
        add_list_probe(run, "rocblas");
    }
}

static void add_query(survey *run, const char *driver, int64_t argument, brt_fact_prefix answer) {
    char request[32];
    snprintf(request, sizeof request, "read %lld", (long long)argument);
    if (argument >= 0 && answer.facts) {
        brt_add_probe(
            &run->supervisor,
            &(brt_probe){.source = driver, .request = request, .answer = answer, .alone = true});
    }
}

/* A partition's quota is left to its runtime: a card may have eight, and a host eight cards. */
static void add_queries(survey *run) {
    static const char *const drivers[] = {"amdgpu", "i915", "xe"};
    brt_report report;
    brt_assess(run->facts, &report);
    for (int i = 0; i < report.count; i++) {
        const brt_device *device = report.devices[i];
        for (int k = 0; k < 3; k++) {
            if (!strcmp(device->driver, drivers[k]) && !device->is_broken) {
                add_query(run, drivers[k], device->render_minor, device->ioctl);
            }
        }
        if (device->partition < 0 && !device->is_broken) {
            add_query(run, "kfd", brt_fact_number(&device->kfd, "gpu_id"), device->quota);
        }
    }
    run->facts->incomplete |= report.incomplete;
    brt_report_free(&report);
}

static void add_wddm_queries(survey *run) {
    char request[48];
    snprintf(request, sizeof request, "read %u clients", (unsigned)getpid());
    brt_add_probe(&run->supervisor, &(brt_probe){.source = "adapters",
                                                 .request = "read all",
                                                 .answer = brt_prefix_at(run->facts, BRT_ADAPTERS),
                                                 .alone = true});
    brt_add_probe(&run->supervisor, &(brt_probe){.source = "usage",
                                                 .request = request,
                                                 .answer = brt_prefix_at(run->facts, BRT_USAGE),
                                                 .alone = true});
}

/* An old driver has sysman only as a mode of the core. */
static void fall_back_on_legacy_sysman(survey *run) {
    brt_fact_prefix modern = brt_prefix_at(run->facts, "sysman/");
    brt_fact_prefix core = brt_prefix_at(run->facts, "level-zero/");
    if (brt_fact(&modern, "end") && brt_fact_number(&modern, "count") <= 0 &&
        brt_fact_number(&core, "count") > 0) {
        add_list_probe(run, "legacy-sysman");
    }
}

static void add_check(survey *run, const brt_device *device, int probe) {
    bool is_listed = device->records[probe].facts != NULL;
    bool is_rocblas = probe == BRT_ROCBLAS;
    char request[PATH_MAX + 96];
    if (is_listed) {
        const char *index = strchr(device->records[probe].text, '/') + 1;
        snprintf(request, sizeof request, "check %.*s %s", (int)strcspn(index, "/"), index,
                 is_rocblas ? run->rocblas : "");
    } else {
        snprintf(request, sizeof request, "check-slice %s", device->uuid);
    }
    brt_add_probe(&run->supervisor,
                  &(brt_probe){.source = brt_probe_names[probe],
                               .request = request,
                               .libraries = is_rocblas ? run->rocblas_folder : NULL,
                               .answer = brt_check_prefix(device, probe),
                               .gpu = device->id,
                               .alone = !is_listed});
}

static void add_driver_load(survey *run, berth_vendor vendor) {
    char request[32];
    snprintf(request, sizeof request, "read %s", brt_vendor_names[vendor]);
    brt_add_probe(&run->supervisor, &(brt_probe){.source = "drivers",
                                                 .request = request,
                                                 .answer = brt_drivers_prefix(run->facts, vendor),
                                                 .alone = true});
}

static void add_checks(survey *run) {
    static const int order[] = {BERTH_CUDA,  BERTH_HIP,    BERTH_LEVEL_ZERO,
                                BRT_ROCBLAS, BERTH_OPENCL, BERTH_VULKAN};
    brt_fact_prefix cuda = brt_prefix_at(run->facts, "cuda/");
    brt_report report;
    brt_assess(run->facts, &report);
    run->facts->incomplete |= report.incomplete;
    for (size_t k = 0; k < sizeof order / sizeof *order && !run->facts->incomplete; k++) {
        for (int i = 0; i < report.count; i++) {
            if (brt_may_check(&report, report.devices[i], order[k]) &&
                (order[k] != BERTH_CUDA || brt_fact(&cuda, "count"))) {
                add_check(run, report.devices[i], order[k]);
            }
        }
    }
    for (int i = 0; i < report.count; i++) {
        if (!report.is_windows && brt_is_unlisted(&report, report.devices[i])) {
            add_driver_load(run, report.devices[i]->shown.vendor);
        }
    }
    brt_report_free(&report);
}

/* NVIDIA's driver takes a third of a discovery's time to let a child go. The next program needs
 * longer than that to start, but on an exclusive card it must not have to race. */
static bool is_slow_and_safe_to_leave(const brt_facts *facts) {
    brt_fact_prefix control = brt_prefix_at(facts, "node/nvidiactl/");
    bool is_so = brt_fact_is(&control, "access", "granted");
    for (brt_fact_prefix card = {0}; brt_next_prefix(facts, "nvml/", &card);) {
        is_so &= brt_fact_is(&card, "compute_mode", "0");
    }
    return is_so;
}

void brt_observe_machine(berth_machine *machine, const berth_discovery_options *options,
                         const char *rocblas) {
    brt_facts *facts = &machine->facts;
    if (options->root) {
        brt_observe_system(&machine->files);
        return;
    }
    if (!brt_find_probe(options->probe, machine->probe)) {
        machine->probe[0] = '\0';
        brt_set_fact(facts, "nvml/", "stage", "start");
        brt_set_fact(facts, "nvml/", "message", "it was not found");
        brt_observe_system(&machine->files);
        return;
    }

    double start = brt_now_ms();
    survey run = {.supervisor = {facts, machine->probe, .deadline_ms = start + machine->timeout_ms},
                  .facts = facts,
                  .lists_clients = machine->extras & BRT_LISTS_CLIENTS,
                  .rocblas = rocblas};
    snprintf(run.rocblas_folder, PATH_MAX, "%.*s",
             *rocblas ? (int)(strrchr(rocblas, '/') - rocblas) : 0, rocblas);
    add_list_probes(&run, options);
    brt_observe_system(&machine->files);
    (brt_is_windows(facts) ? add_wddm_queries : add_queries)(&run);

    /* A reading that hangs holds the checks back for a third of the time, and may still end later.
     */
    while (brt_run_probes(&run.supervisor, start + machine->timeout_ms / 3)) {
        fall_back_on_legacy_sysman(&run);
    }
    do {
        fall_back_on_legacy_sysman(&run);
        brt_observe_processes(&machine->files);
        if (!options->quick) {
            add_checks(&run);
        }
    } while (brt_run_probes(&run.supervisor, run.supervisor.deadline_ms));
    run.supervisor.leaves_children =
        machine->extras & BRT_EXITS_NEXT && is_slow_and_safe_to_leave(facts);
    brt_end_probes(&run.supervisor);
}
