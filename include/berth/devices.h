/* Which GPUs work here, why the others do not, and how much memory each can give.
 *
 * Vendor libraries are loaded only in child processes, so nothing that they do can harm the caller.
 * Every call but berth_machine_free may be made on one machine from several threads at once. Text
 * is printable ASCII and is never NULL. It lasts, as problems do, until the machine is freed. */
#ifndef BERTH_DEVICES_H
#define BERTH_DEVICES_H

#include <berth/berth.h>

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* A size, an index or a yes-or-no that no source gave. */
#define BERTH_UNKNOWN (-1)

/* Zero is the default of every field but `size`. */
typedef struct {
    size_t size;       /* sizeof this struct */
    int quick;         /* start no compute runtime: devices stay unchecked */
    int holds_context; /* the caller has made its context, so `available` need not allow for one */
    double timeout_seconds;    /* for the whole discovery; by default BERTH_TIMEOUT, or else 15 */
    const char *memory_source; /* believe this source alone; by default BERTH_MEMORY_SOURCE */

    const char *apis;    /* a comma list of cuda, hip, level-zero, opencl, vulkan; by default all */
    const char *rocblas; /* the folder of a build's rocBLAS, which AMD cards must run */
    const char *cuda_archs; /* a build's targets, such as "75,86,90+PTX", for NVIDIA cards */

    const char *root;   /* read the system's files under this folder, and nothing else */
    const char *replay; /* read a capture, and nothing else */
    const char *probe;  /* the path of the berth-probe program */
} berth_discovery_options;

typedef enum {
    BERTH_UNCHECKED, /* no probe ran, or none ended in time */
    BERTH_USABLE,    /* a kernel ran and gave the right answer */
    BERTH_UNUSABLE,  /* it cannot compute here, or not with the build that the options name */
    BERTH_BUSY,      /* it is all but full, or another process holds it exclusively */
    BERTH_HIDDEN     /* a variable or a container hides it from its vendor's compute API */
} berth_verdict;

typedef enum { BERTH_OTHER_VENDOR, BERTH_NVIDIA, BERTH_AMD, BERTH_INTEL } berth_vendor;

typedef enum {
    BERTH_CUDA,
    BERTH_HIP,
    BERTH_LEVEL_ZERO,
    BERTH_OPENCL,
    BERTH_VULKAN,
    BERTH_NVML
} berth_api;

/* Leaves room for later APIs. */
#define BERTH_MOST_APIS 8

/* One GPU as one API sees it. */
typedef struct {
    /* In a process with the caller's environment; unknown if the API does not list it. OpenCL's
     * counts the devices of all types on all platforms. */
    int index;
    berth_verdict status; /* the verdict through this API alone */
    int fp64;             /* whether it has double precision: 0, 1 or unknown */
} berth_view;

typedef struct {
    int64_t bytes;          /* may be unknown */
    const char *source;     /* such as "nvml", "kfd" or "meminfo"; empty if unknown */
    const char *limited_by; /* such as "vram", "ttm", "ram" or "cgroup"; empty if unknown */
} berth_figure;

/* No figure carries a safety margin. */
typedef struct {
    berth_figure capacity;    /* the most that the device allocator could ever give */
    berth_figure driver_free; /* what the vendor's API or driver says */
    berth_figure available;   /* what the device allocator can give now without starving the host */
    berth_figure managed;     /* what managed allocations can take now */
    berth_figure reachable;   /* the larger of driver_free and managed, less any spill */
    berth_figure vulkan_budget; /* for when `available` is unknown */
    const char *pool; /* equal for devices that draw on one memory; "host" for the host's */
} berth_memory;

typedef enum {
    BERTH_UNIFIED_UNKNOWN,
    BERTH_UNIFIED_NONE,
    BERTH_UNIFIED_LIMITED,  /* managed memory, but not while a kernel runs nor beyond the card */
    BERTH_UNIFIED_MANAGED,  /* full, for managed allocations only */
    BERTH_UNIFIED_SOFTWARE, /* full, for all memory: HMM or XNACK */
    BERTH_UNIFIED_HARDWARE  /* full, for all memory, through the host's page tables */
} berth_unified_level;

/* The attributes keep their CUDA names. Each is 0, 1 or unknown. */
typedef struct {
    berth_unified_level level;   /* the summary of the attributes below */
    int managedMemory;           /* it can allocate managed memory */
    int concurrentManagedAccess; /* the CPU may use managed memory while a kernel runs */
    int pageableMemoryAccess;    /* kernels can use memory from malloc */
    int pageableMemoryAccessUsesHostPageTables; /* they do so through the host's page tables */
    int directManagedMemAccessFromHost; /* the CPU reads managed memory without migrating it */
    int hostNativeAtomicSupported;      /* the link to the host has atomic operations */
} berth_unified;

typedef enum { BERTH_SEVERITY_ADVICE, BERTH_SEVERITY_ERROR } berth_severity;

/* Something that `berth doctor` would report. */
typedef struct {
    const char *code;        /* stable, such as "no-driver" */
    berth_severity severity; /* an error, or only advice */
    const char *reason;      /* the cause, in words */
    const char *remedy;      /* what to do about it */
} berth_problem;

/* Set `size` before reading into it. */
typedef struct {
    size_t size;          /* sizeof this struct */
    const char *id;       /* unique on the machine */
    const char *pci;      /* such as "0000:c2:00.0", or empty */
    const char *uuid;     /* as the vendor's visibility variable takes it, or empty */
    const char *arch;     /* such as "sm_90" or "gfx1151", or empty */
    const char *name;     /* the model's name */
    berth_vendor vendor;  /* who made it */
    int integrated;       /* whether it shares the host's memory: 0, 1 or unknown */
    berth_verdict status; /* the verdict over all APIs */
    int eligible; /* usable, or unchecked with no error, through an API that the options name */
    berth_view apis[BERTH_MOST_APIS]; /* by berth_api */
    berth_memory memory;              /* its capacity and what it can give now */
    berth_unified unified;            /* how far its kernels can use the host's memory */
    const berth_problem *problems; /* errors first; a device that is not eligible may have none */
    int problem_count;             /* the length of `problems` */
} berth_device;

/* Set `size` before reading into it. */
typedef struct {
    size_t size;                   /* sizeof this struct */
    int64_t total_bytes;           /* the host's RAM */
    int64_t available_bytes;       /* what a process can take now */
    const char *limited_by;        /* "ram", "cgroup" or Windows' "commit" */
    int64_t cgroup_limit_bytes;    /* unknown if there is none */
    int64_t huge_pages_free_bytes; /* not part of available_bytes */
    int64_t swap_free_bytes;       /* not part of available_bytes either */
    const berth_problem *problems; /* those that belong to no one device */
    int problem_count;             /* the length of `problems` */
} berth_host;

/* The result of a discovery. berth_machine_free ends it. */
typedef struct berth_machine berth_machine;

/* Finds and checks the GPUs. Finding none, or only broken ones, is a success. `options` may be
 * NULL.
 *
 * It gives BERTH_BAD_OPTION for a bad option or variable, BERTH_BAD_FILE for a root or a capture
 * that cannot be read, and BERTH_UNSUPPORTED for a root on Windows. After a failure *machine is
 * NULL. */
BERTH_API berth_status berth_discover(const berth_discovery_options *options,
                                      berth_machine **machine, berth_error *error);

/* The number of GPUs, or 0 for NULL. They are in the order of their PCI addresses. */
BERTH_API int berth_device_count(const berth_machine *machine);

/* Copies out one GPU's record. `index` counts from 0, and one out of range gives
 * BERTH_BAD_INDEX. */
BERTH_API berth_status berth_read_device(const berth_machine *machine, int index,
                                         berth_device *device, berth_error *error);

/* Copies out the host's record. */
BERTH_API berth_status berth_read_host(const berth_machine *machine, berth_host *host,
                                       berth_error *error);

/* Renews the memory figures; verdicts and problems stay. It makes no context, and a suspended GPU
 * keeps its last figures. The first call may start a child that lasts as long as the machine. */
BERTH_API berth_status berth_refresh(berth_machine *machine, berth_error *error);

/* Writes the raw facts as JSON, whole or not at all, for the `replay` option.
 *
 * It gives BERTH_SYSTEM_ERROR if the file cannot be written. */
BERTH_API berth_status berth_write_capture(const berth_machine *machine, const char *path,
                                           berth_error *error);

/* Releases the machine, and ends its child. `machine` may be NULL. */
BERTH_API void berth_machine_free(berth_machine *machine);

/* The word that the command prints, such as "usable". */
BERTH_API const char *berth_verdict_name(berth_verdict verdict);

/* Lets a program be its own probe: call it first in main. It returns at once, unless Berth started
 * this process as a probe, and then it never does. */
BERTH_API void berth_probe_main(int argc, char **argv);

#ifdef __cplusplus
}
#endif

#endif
