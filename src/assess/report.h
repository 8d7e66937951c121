/* What assessing fills in: the devices, the host and their problems. */
#ifndef BERTH_ASSESS_REPORT_H
#define BERTH_ASSESS_REPORT_H

#include "observe/facts.h"
#include "observe/text.h"

/* The probes that list devices: the public APIs, then two more. */
enum { BRT_COMPUTE_APIS = BERTH_NVML, BRT_ROCBLAS = BERTH_NVML + 1, BRT_SYSMAN, BRT_PROBES };

typedef enum {
    BRT_FROM_NVML,
    BRT_FROM_CUDA,
    BRT_FROM_HIP,
    BRT_FROM_KFD,
    BRT_FROM_AMDGPU,
    BRT_FROM_SYSFS,
    BRT_FROM_SYSMAN,
    BRT_FROM_I915,
    BRT_FROM_XE,
    BRT_FROM_LEVEL_ZERO,
    BRT_FROM_OPENCL,
    BRT_FROM_VULKAN,
    BRT_FROM_MEMINFO,
    BRT_FROM_WDDM,
    BRT_MEMORY_SOURCES
} brt_memory_source;

extern const char *const brt_probe_names[BRT_PROBES];  /* as facts and options spell them */
extern const char *const brt_probe_titles[BRT_PROBES]; /* as sentences do */
extern const char *const brt_vendor_names[];
extern const char *const brt_memory_source_names[BRT_MEMORY_SOURCES];

enum { BRT_REMEDY_BYTES = 400 };

/* What one source says of one device. */
typedef struct {
    int64_t total;
    int64_t free;
} brt_reading;

typedef struct {
    berth_problem *items;
    int count;
} brt_problems;

typedef struct {
    berth_device shown; /* its text points into the fields below */
    char id[56];
    char pci[BRT_PCI_BYTES];
    char uuid[64];
    char arch[24];
    char name[128];
    char pool[64];
    char driver[32];
    brt_problems problems;

    int64_t address;
    int64_t model; /* the PCI device id */
    int64_t render_minor;
    int kfd_node;
    int partition;      /* unknown for a whole card */
    char card_uuid[64]; /* a MIG slice's card */
    char target[24];    /* what AMD's runtime takes it for: `arch`, or the override */

    brt_fact_prefix sysfs;
    brt_fact_prefix kfd;
    brt_fact_prefix ioctl;   /* the DRM driver's answer */
    brt_fact_prefix quota;   /* KFD's */
    brt_fact_prefix adapter; /* Windows' */
    brt_fact_prefix usage;
    brt_fact_prefix records[BRT_PROBES];
    brt_reading readings[BRT_MEMORY_SOURCES];
    int64_t dedicated_free; /* the part of a host pool that does not come from the host */

    int ordinal;           /* in its vendor's runtime with no variable set; unknown if not there */
    int rank;              /* the same under the variables, by their rules */
    const char *hidden_by; /* a variable, or "" for a container; NULL if it is not hidden */
    bool is_broken;        /* no API can use it */
    bool is_busy;
    bool has_vulkan_room; /* an APU's GTT gives it, however full its carve-out is */
    bool is_exclusive;    /* a process holds it in exclusive mode, so no probe can */
    bool is_rejected;     /* by the build that the options name */
    bool is_in_doubt;     /* the trial of that build did not end in time */
    bool is_mistargeted;  /* an override would send it another generation's code */
} brt_device;

typedef struct {
    const brt_facts *facts;
    brt_fact_prefix system, environment, asked;
    bool is_windows;
    unsigned apis; /* a bit for each berth_api that the options name */
    brt_device **devices;
    int count;
    berth_host host;
    int64_t ram_available; /* whatever the cgroup says: device allocations escape it */
    brt_problems problems;
    bool incomplete; /* for lack of memory */
} brt_report;

void brt_report_free(brt_report *report);

/* What a probe said, and how it ended. */
brt_fact_prefix brt_probe_prefix(const brt_report *report, int probe);

/* The outcome of loading a vendor's OpenCL and Level Zero drivers by name. */
brt_fact_prefix brt_drivers_prefix(const brt_facts *facts, berth_vendor vendor);

/* HIP's own number for its release, from the probe that gave `record`; or unknown. */
int64_t brt_hip_version(const brt_fact_prefix *record);

/* "granted", "denied" by its permissions, "blocked" by a cgroup, "missing", or "" if unknown. */
const char *brt_node_access(const brt_report *report, const char *node);

/* The API of the vendor's own runtime, or unknown. */
int brt_native_api(berth_vendor vendor);

/* Reads the option, and fails with BERTH_BAD_OPTION. NULL means all APIs. */
berth_status brt_parse_apis(const char *list, unsigned *apis, berth_error *error);

#endif
