/* Facts from the system's files. One that cannot be read stays unknown. */
#ifndef BERTH_OBSERVE_LINUX_FILES_H
#define BERTH_OBSERVE_LINUX_FILES_H

#include "observe/system.h"

#include <dirent.h>
#include <stdio.h>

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

/* Each makes `file` the fact `name`. The last records only that the file exists. */
void brt_note_file(const brt_folder *folder, const char *file, const char *name);
void brt_watch_file(const brt_folder *folder, const char *file, const char *name);
void brt_note_presence(const brt_folder *folder, const char *file, const char *name);

/* The parts of the system, one file each. */
void brt_observe_host(brt_files *files);
void brt_observe_cgroups(brt_files *files);
void brt_observe_gpus(brt_files *files);
void brt_observe_modules(brt_files *files);

/* Only what the memory figures of the host, and of one GPU, depend on. */
void brt_observe_host_memory(brt_files *files);
void brt_observe_gpu_at(brt_files *files, int64_t address, bool may_be_amd);

#endif
