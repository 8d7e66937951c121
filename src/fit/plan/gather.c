/* Budgets from the options or from discovery: which GPUs one llama.cpp build can use, what it calls
 * them, and what each can give. */
#include "base/error.h"
#include "base/memory.h"
#include "base/numbers.h"
#include "base/options.h"
#include "base/words.h"
#include "fit/plan/budgets.h"
#include "fit/room.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define MOST_BYTES (INT64_C(1) << 56)

typedef struct {
    const char *name;   /* as berth_discovery_options.apis has it */
    const char *prefix; /* of llama.cpp's device names */
    berth_api api;
    berth_vendor vendor; /* or any */
    bool is_cuda;        /* or its twin, with managed memory and the same kernels */
} back_end;

/* A build that names no API is taken to have the first of these that serves the best GPU. */
static const back_end back_ends[] = {
    {"cuda", "CUDA", BERTH_CUDA, BERTH_NVIDIA, true},
    {"hip", "ROCm", BERTH_HIP, BERTH_AMD, true},
    {"level-zero", "SYCL", BERTH_LEVEL_ZERO, BERTH_INTEL, false},
    {"vulkan", "Vulkan", BERTH_VULKAN, BERTH_OTHER_VENDOR, false},
};

typedef struct {
    berth_device *devices;
    int count;
    const char *apis;
    berth_budget budget;
    bool any_usable;
} survey;

const char *brt_api_of_prefix(const char *prefix) {
    for (const back_end *each = back_ends; each < back_ends + BRT_LENGTH(back_ends); each++) {
        if (!strcmp(each->prefix, prefix)) {
            return each->name;
        }
    }
    return NULL;
}

static bool is_named(const char *apis, const back_end *each) {
    bool named = !apis;
    for (char name[32]; brt_next_item(&apis, ",", name, sizeof name);) {
        named |= !strcasecmp(name, each->name);
    }
    return named;
}

/* Where no probe ran, a vendor's API is taken to list that vendor's visible GPUs. */
static bool lists(const back_end *each, const berth_device *device) {
    bool is_own = each->vendor == device->vendor || each->vendor == BERTH_OTHER_VENDOR;
    return device->apis[each->api].index != BERTH_UNKNOWN ||
           (is_own && device->status == BERTH_UNCHECKED);
}

static bool has_error(const berth_device *device) {
    return device->problem_count > 0 && device->problems[0].severity == BERTH_SEVERITY_ERROR;
}

static bool serves(const survey *s, const back_end *each, const berth_device *device) {
    bool is_trusted = device->status == BERTH_USABLE
                          ? device->apis[each->api].status == BERTH_USABLE
                          : !s->any_usable && !has_error(device);
    return device->eligible && is_trusted && is_named(s->apis, each) && lists(each, device);
}

/* llama.cpp uses an integrated GPU only when it has no other. */
static bool outranks(const berth_device *a, const berth_device *b) {
    if ((a->integrated == 1) != (b->integrated == 1)) {
        return b->integrated == 1;
    }
    return a->memory.capacity.bytes > b->memory.capacity.bytes;
}

static const back_end *choose_back_end(const survey *s, const berth_device **best) {
    const back_end *chosen = NULL;
    for (const berth_device *device = s->devices; device < s->devices + s->count; device++) {
        for (const back_end *each = back_ends; each < back_ends + BRT_LENGTH(back_ends); each++) {
            if (serves(s, each, device) && (!chosen || outranks(device, *best))) {
                chosen = each;
                *best = device;
            }
        }
    }
    return chosen;
}

/* Its place among the GPUs that the API lists: by their indices, or else their addresses. */
static int number_of(const survey *s, const back_end *each, const berth_device *device) {
    int index = device->apis[each->api].index;
    int number = 0;
    for (const berth_device *other = s->devices; other < s->devices + s->count; other++) {
        int other_index = other->apis[each->api].index;
        number += lists(each, other) &&
                  (other_index == index ? other < device : (unsigned)other_index < (unsigned)index);
    }
    return number;
}

static int pool_of(const survey *s, const berth_device *device, bool shares_host) {
    const berth_device *first = s->devices;
    while (first < device && (shares_host || !*device->memory.pool ||
                              strcmp(first->memory.pool, device->memory.pool) != 0)) {
        first++;
    }
    return (int)(first - s->devices);
}

static void admit(const survey *s, const back_end *each, const berth_device *device, int number,
                  brt_budgets *budgets) {
    berth_budget budget = s->budget;
    if (budget == BERTH_BUDGET_DEFAULT && each->is_cuda && getenv(BRT_MANAGED_VARIABLE)) {
        budget = BERTH_BUDGET_MANAGED;
    }
    brt_room room = brt_room_of(device, budget);
    if (room.is_managed && !each->is_cuda) {
        brt_log(BERTH_LOG_WARNING,
                "llama.cpp has no managed memory on %s, so %s is planned on "
                "what is available",
                each->prefix, device->name);
        room = brt_room_of(device, BERTH_BUDGET_AVAILABLE);
    }
    berth_figure figure = room.figure;
    if (figure.bytes == BERTH_UNKNOWN) {
        return;
    }
    if (device->status == BERTH_UNCHECKED) {
        brt_log(BERTH_LOG_WARNING, "%s is unchecked: no probe has shown that it works",
                device->name);
    }
    brt_allowance gpu = {
        .number = number, .total = device->memory.capacity.bytes, .managed = room.is_managed};
    gpu.bytes = brt_min(figure.bytes, MOST_BYTES);
    gpu.counts_runtime = each->is_cuda;
    gpu.shares_host = !strcmp(device->memory.pool, "host");
    gpu.own_bytes = gpu.managed ? brt_max(device->memory.available.bytes, 0) : gpu.bytes;
    gpu.pool = pool_of(s, device, gpu.shares_host);
    snprintf(gpu.name, sizeof gpu.name, "%s%d", each->prefix, number);
    snprintf(gpu.id, sizeof gpu.id, "%s", device->id);
    snprintf(gpu.description, sizeof gpu.description, "%s", device->name);
    snprintf(gpu.limit, sizeof gpu.limit, "%s%s%s", room.name,
             *figure.limited_by ? ", limited by " : "", figure.limited_by);
    budgets->widens_cache = each->is_cuda;
    budgets->gpus[budgets->gpu_count++] = gpu;
}

static void explain_absence(const back_end *chosen, const berth_device *device) {
    const char *reason = "the plan is for one back end, and --api chooses which";
    if (device->problem_count > 0 && (has_error(device) || !device->eligible)) {
        reason = device->problems[0].reason;
    } else if (device->status != BERTH_USABLE) {
        reason = berth_verdict_name(device->status);
    } else if (chosen && device->integrated == 1) {
        reason = "it is integrated, and there is a discrete GPU";
    }
    brt_log(BERTH_LOG_WARNING, "%s is left out: %s", device->name, reason);
}

static void admit_gpus(const survey *s, brt_budgets *budgets) {
    const berth_device *best = NULL;
    const back_end *chosen = choose_back_end(s, &best);
    const berth_device *end = s->devices + s->count;
    for (const berth_device *device = s->devices; device < end; device++) {
        /* With no GPU to use, the build might still pick up any of them. */
        budgets->listed_count += !chosen || lists(chosen, device);
    }
    for (int number = 0; number < s->count; number++) {
        for (const berth_device *device = s->devices; device < end; device++) {
            bool is_wanted = chosen && serves(s, chosen, device) &&
                             (device->integrated != 1 || best->integrated == 1);
            if (!is_wanted && number == 0) {
                explain_absence(chosen, device);
            } else if (is_wanted && number_of(s, chosen, device) == number &&
                       budgets->gpu_count < BRT_MOST_GPUS) {
                admit(s, chosen, device, number, budgets);
            }
        }
    }
}

static berth_status find_gpus(const berth_machine *machine, survey *s, brt_budgets *budgets,
                              berth_error *error) {
    s->count = berth_device_count(machine);
    s->devices = BRT_NEW(berth_device, s->count);
    berth_status status = s->devices ? BERTH_OK : brt_no_memory(error, "the list of GPUs");
    for (int i = 0; i < s->count && !status; i++) {
        s->devices[i] = (berth_device){.size = sizeof(berth_device)};
        status = berth_read_device(machine, i, &s->devices[i], error);
        s->any_usable |= s->devices[i].eligible && s->devices[i].status == BERTH_USABLE;
    }
    if (!status) {
        admit_gpus(s, budgets);
    }
    brt_free(s->devices);
    return status;
}

/* What the host is said to lack, a GPU that shares its memory lacks too. */
static void lower_shared_gpus(brt_budgets *budgets, int64_t found_on_host) {
    for (brt_allowance *gpu = budgets->gpus; gpu < budgets->gpus + budgets->gpu_count; gpu++) {
        int64_t beyond_host = brt_max(gpu->bytes - found_on_host, 0);
        if (gpu->shares_host && gpu->bytes > budgets->host.bytes + beyond_host) {
            gpu->bytes = budgets->host.bytes + beyond_host;
            snprintf(gpu->limit, sizeof gpu->limit, "share of the host's given budget");
        }
    }
}

static berth_status find_host(const berth_machine *machine, bool is_given, brt_budgets *budgets,
                              berth_error *error) {
    berth_host host = {.size = sizeof host};
    berth_status status = berth_read_host(machine, &host, error);
    if (status) {
        return status;
    }
    bool is_known = host.available_bytes != BERTH_UNKNOWN;
    if (is_given) {
        lower_shared_gpus(budgets, is_known ? host.available_bytes : MOST_BYTES);
        return BERTH_OK;
    }
    if (!is_known) {
        return brt_fail(error, BERTH_BAD_OPTION,
                        "the host's free memory is unknown; give it with --host-free");
    }
    budgets->host.total = host.total_bytes;
    budgets->host.bytes = brt_min(host.available_bytes, MOST_BYTES);
    snprintf(budgets->host.limit, sizeof budgets->host.limit, "available memory, limited by %s",
             host.limited_by);
    return BERTH_OK;
}

static berth_status discover(const berth_fit_options *options, berth_discovery_options *discovery,
                             brt_budgets *budgets, berth_error *error) {
    if (options->gpu_free_bytes && !discovery->replay && !discovery->root) {
        discovery->root = "/"; /* the host's figure needs no probe */
    }
    berth_machine *machine = NULL;
    berth_status status = berth_discover(discovery, &machine, error);
    if (!status && !options->gpu_free_bytes) {
        survey s = {.apis = discovery->apis, .budget = options->budget};
        status = find_gpus(machine, &s, budgets, error);
    }
    status = status ? status : find_host(machine, options->host_free_bytes > 0, budgets, error);
    berth_machine_free(machine);
    return status;
}

static brt_allowance given_allowance(int64_t bytes) {
    bytes = brt_min(bytes, MOST_BYTES);
    return (brt_allowance){
        .limit = "given budget", .total = BERTH_UNKNOWN, .bytes = bytes, .own_bytes = bytes};
}

static berth_status take_given_gpus(const berth_fit_options *options, const back_end *named,
                                    brt_budgets *budgets, berth_error *error) {
    if (options->gpu_count < 0 || options->gpu_count > BRT_MOST_GPUS) {
        return brt_fail(error, BERTH_WRONG_SIZE, "%d GPUs are given, and llama.cpp takes 0 to %d",
                        options->gpu_count, BRT_MOST_GPUS);
    }
    budgets->gpu_count = budgets->listed_count = options->gpu_count;
    budgets->widens_cache = named->is_cuda;
    for (int i = 0; i < options->gpu_count; i++) {
        if (options->gpu_free_bytes[i] < 0) {
            return brt_fail(error, BERTH_WRONG_SIZE, "GPU %d is given a negative budget", i);
        }
        brt_allowance *gpu = &budgets->gpus[i];
        *gpu = given_allowance(options->gpu_free_bytes[i]);
        gpu->number = gpu->pool = i;
        snprintf(gpu->name, sizeof gpu->name, "%s%d", named->prefix, i);
    }
    return BERTH_OK;
}

/* A list that is too short repeats its last figure. */
static void set_bandwidths(const berth_fit_options *options, brt_budgets *budgets) {
    budgets->host.bandwidth = brt_host_bandwidth(options->host_bandwidth);
    for (brt_allowance *gpu = budgets->gpus; gpu < budgets->gpus + budgets->gpu_count; gpu++) {
        int64_t index = brt_min(gpu->number, options->gpu_bandwidth_count - 1);
        gpu->bandwidth =
            brt_gpu_bandwidth(index < 0 ? 0 : options->gpu_bandwidths[index], gpu->description,
                              gpu->shares_host ? &budgets->host.bandwidth : NULL);
    }
}

berth_status brt_gather_budgets(const berth_fit_options *options, brt_budgets *budgets,
                                berth_error *error) {
    berth_discovery_options discovery;
    berth_status status = brt_import_struct(&discovery, sizeof discovery, options->discovery,
                                            "berth_discovery_options", error);
    if (status) {
        return status;
    }
    const back_end *named = back_ends;
    while (named < back_ends + BRT_LENGTH(back_ends) && !is_named(discovery.apis, named)) {
        named++;
    }
    if (named == back_ends + BRT_LENGTH(back_ends)) {
        return brt_fail(error, BERTH_BAD_OPTION,
                        "Berth plans for llama.cpp on cuda, hip, level-zero or vulkan, not '%s'",
                        discovery.apis);
    }
    *budgets = (brt_budgets){
        .host = given_allowance(options->host_free_bytes),
        .names_are_guessed = options->gpu_free_bytes && !discovery.apis,
        .names_are_sure = discovery.apis,
        .margin = brt_min(brt_max(options->margin_bytes, 0), MOST_BYTES),
    };
    snprintf(budgets->host.name, sizeof budgets->host.name, "Host");
    if (options->gpu_free_bytes) {
        status = take_given_gpus(options, named, budgets, error);
    }
    bool lacks_figures = !options->gpu_free_bytes || !options->host_free_bytes;
    if (!status && lacks_figures) {
        status = discover(options, &discovery, budgets, error);
    }
    set_bandwidths(options, budgets);
    return status;
}
