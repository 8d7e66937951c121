/* The host's memory: what the kernel could hand out, within every control group's limit. */
#include "assess/steps.h"

#include "assess/windows.h"
#include "base/numbers.h"

static int64_t least_known(int64_t a, int64_t b) {
    return a < 0 || b < 0 ? brt_max(a, b) : brt_min(a, b);
}

/* A group's usage includes the page cache, which the kernel gives up before it kills anything. */
static int64_t cached_bytes(const brt_fact_prefix *group) {
    bool is_v1 = brt_fact_field(group, "stat", "total_inactive_file") >= 0;
    int64_t active = brt_fact_field(group, "stat", is_v1 ? "total_active_file" : "active_file");
    int64_t inactive =
        brt_fact_field(group, "stat", is_v1 ? "total_inactive_file" : "inactive_file");
    if (active >= 0 && inactive >= 0) {
        return active + inactive;
    }
    int64_t files = brt_fact_field(group, "stat", "file");
    return brt_max(brt_max(inactive, 0),
                   files - brt_max(brt_fact_field(group, "stat", "shmem"), 0));
}

static void apply_cgroup(berth_host *host, const brt_fact_prefix *group) {
    int64_t limit = least_known(brt_fact_number(group, "max"), brt_fact_number(group, "high"));
    limit = least_known(limit, brt_fact_field(group, "stat", "hierarchical_memory_limit"));
    if (limit < 0) {
        return;
    }
    int64_t held = brt_max(brt_fact_number(group, "current") - cached_bytes(group), 0);
    int64_t room = brt_max(limit - held, 0);
    host->cgroup_limit_bytes = least_known(host->cgroup_limit_bytes, limit);
    if (host->available_bytes >= 0 ? room < host->available_bytes : limit < host->total_bytes) {
        host->available_bytes = room;
        host->limited_by = "cgroup";
    }
}

/* A line of ZFS's statistics is a name, a type and a value. */
static int64_t arc_statistic(const brt_fact_prefix *system, const char *name) {
    const char *type = brt_find_field(brt_fact(system, "arcstats"), name);
    return brt_parse_number(brt_after(type, "4 "));
}

/* ZFS gives its cache back on demand, down to c_min, but MemAvailable counts it as used. */
static int64_t available_ram(const brt_fact_prefix *system, int64_t total) {
    const int64_t available = brt_fact_field(system, "meminfo", "MemAvailable");
    const int64_t size = arc_statistic(system, "size");
    const int64_t floor = arc_statistic(system, "c_min");
    return available < 0 || floor < 0 || size <= floor
               ? available
               : least_known(available + size - floor, total);
}

void brt_assess_host(brt_report *report) {
    const brt_fact_prefix *system = &report->system;
    berth_host *host = &report->host;
    host->size = sizeof *host;
    if (report->is_windows) {
        brt_assess_windows_host(report);
        return;
    }
    host->total_bytes = brt_fact_field(system, "meminfo", "MemTotal");
    report->ram_available = available_ram(system, host->total_bytes);
    host->available_bytes = report->ram_available;
    host->limited_by = host->available_bytes < 0 ? "" : "ram";
    host->swap_free_bytes = brt_fact_field(system, "meminfo", "SwapFree");

    int64_t pages = brt_fact_field(system, "meminfo", "HugePages_Free");
    int64_t page_bytes = brt_fact_field(system, "meminfo", "Hugepagesize");
    if (pages < 0 || page_bytes < 0 ||
        __builtin_mul_overflow(pages, page_bytes, &host->huge_pages_free_bytes)) {
        host->huge_pages_free_bytes = BERTH_UNKNOWN;
    }
    host->cgroup_limit_bytes = BERTH_UNKNOWN;
    for (brt_fact_prefix group = {0}; brt_next_prefix(report->facts, "cgroup/", &group);) {
        apply_cgroup(host, &group);
    }
}
