/* Facts that the operating system gives. Each system's folder has its own observers. */
#ifndef BERTH_OBSERVE_SYSTEM_H
#define BERTH_OBSERVE_SYSTEM_H

#include "base/words.h"
#include "observe/facts.h"

#include <limits.h>

enum { BRT_ROOT_BYTES = PATH_MAX / 2 };

typedef struct brt_watched_file brt_watched_file;

typedef struct {
    brt_facts *facts;
    const char *root;          /* under BRT_ROOT_BYTES; empty for the running system */
    brt_watched_file *watched; /* those that a refresh reads again, in order */
} brt_files;

/* Whether a copy of the system's files in that folder can be read. */
bool brt_can_observe_under(const char *root);

void brt_observe_system(brt_files *files);

/* Only what the memory figures of the host, and of one GPU, depend on. With no address and
 * no chance of AMD, there is no GPU. */
void brt_observe_memory(brt_files *files, int64_t address, bool may_be_amd);

/* The variables that steer the vendors' runtimes. */
void brt_observe_environment(brt_facts *facts);

/* The first reads every process's descriptors. The second names the clients that are known. */
void brt_observe_drm_clients(brt_files *files);
void brt_observe_processes(brt_files *files);
void brt_observe_process(brt_files *files, int pid);

/* Reads the watched files again, but for those of a PCI device that is suspended. */
void brt_reread_files(brt_files *files);
void brt_files_free(brt_files *files);

static inline bool brt_is_suspended(const brt_fact_prefix *pci) {
    return brt_after(brt_fact(pci, "runtime_status"), "suspend") != NULL;
}

/* Notes which targets the rocBLAS under `given` has kernels for, and sets `library` to the absolute
 * path of its shared library, or to "". A folder with neither is an error. */
berth_status brt_observe_rocblas(brt_facts *facts, const char *given, char library[PATH_MAX],
                                 berth_error *error);

#endif
