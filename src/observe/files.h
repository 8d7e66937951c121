/* Facts from the system's files. One that cannot be read stays unknown. */
#ifndef BERTH_OBSERVE_FILES_H
#define BERTH_OBSERVE_FILES_H

#include "observe/facts.h"

#include <dirent.h>
#include <glob.h>
#include <limits.h>
#include <stdio.h>

enum { BRT_ROOT_BYTES = PATH_MAX / 2 };

typedef struct brt_watched_file brt_watched_file;

typedef struct {
    brt_facts *facts;
    const char *root;          /* under BRT_ROOT_BYTES; empty for the running system */
    brt_watched_file *watched; /* those that a refresh reads again, in order */
} brt_files;

/* A folder whose files become the facts of one prefix. */
typedef struct {
    brt_files *files;
    brt_fact_prefix prefix;
    char path[PATH_MAX];
} brt_folder;

void brt_folder_at(brt_folder *folder, brt_files *files, brt_fact_prefix prefix, const char *format,
                   ...) BRT_PRINTF(4);

/* False if the path is too long. */
bool brt_path_in(const brt_folder *folder, const char *file, char path[PATH_MAX]);

/* The same, and false too unless the file is one that has an end: no pipe and no device. */
bool brt_is_plain_file(const brt_folder *folder, const char *file, char path[PATH_MAX]);

/* For a file too long to hold. NULL if it cannot be read. */
FILE *brt_open_text(const brt_folder *folder, const char *file);

/* Reads the whole lines that fit, made printable and without the last newline. */
bool brt_read_text(const brt_folder *folder, const char *file, char *text, size_t bytes);

/* The next name that does not start with a dot. At the end it closes `listing`, which may be NULL,
 * and gives NULL. */
const char *brt_next_name(DIR *listing);

/* glob, for `pattern` under `folder`, whose own name may hold anything. */
int brt_search_folder(const char *folder, const char *pattern, glob_t *matches);

/* Each makes `file` the fact `name`. The last records only that the file exists. */
void brt_note_file(const brt_folder *folder, const char *file, const char *name);
void brt_watch_file(const brt_folder *folder, const char *file, const char *name);
void brt_note_presence(const brt_folder *folder, const char *file, const char *name);

/* Reads the watched files again, but for those of a PCI device that is suspended. */
void brt_reread_files(brt_files *files);
void brt_files_free(brt_files *files);

bool brt_is_suspended(const brt_fact_prefix *pci);

/* The parts of the system, one file each. */
void brt_observe_host(brt_files *files);
void brt_observe_cgroups(brt_files *files);
void brt_observe_gpus(brt_files *files);
void brt_observe_modules(brt_files *files);

/* Only what the memory figures of the host, and of one GPU, depend on. */
void brt_observe_host_memory(brt_files *files);
void brt_observe_gpu_at(brt_files *files, int64_t address, bool may_be_amd);

/* The first reads every process's descriptors. The second names the clients that are known. */
void brt_observe_drm_clients(brt_files *files);
void brt_observe_processes(brt_files *files);

/* Notes which targets the rocBLAS under `given` has kernels for, and sets `library` to the absolute
 * path of its shared library, or to "". A folder with neither is an error. */
berth_status brt_observe_rocblas(brt_facts *facts, const char *given, char library[PATH_MAX],
                                 berth_error *error);

#endif
