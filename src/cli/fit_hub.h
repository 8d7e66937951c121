/* A repository on the Hugging Face hub, and the files of it that llama.cpp would take. */
#ifndef BERTH_CLI_FIT_HUB_H
#define BERTH_CLI_FIT_HUB_H

#include "base/list.h"

#include <berth/berth.h>

#include <limits.h>

typedef struct {
    char path[512];
    int64_t bytes;
} hub_file;

typedef struct {
    char name[200];          /* USER/REPOSITORY */
    char tag[64];            /* what followed a colon */
    char root[PATH_MAX / 2]; /* the URL or the folder of its files */
    brt_list files;          /* only the GGUF ones */
} hub_repository;

const char *hub_endpoint(void);

/* Lists USER/REPOSITORY[:TAG] from the hub, or else from llama.cpp's cache. The repository needs
 * its files freed even after a failure. */
berth_status hub_open(const char *given, bool is_offline, hub_repository *repository,
                      berth_error *error);

/* Whether it is a language model, or the first part of one. */
bool hub_is_model(const hub_file *file);

/* The file of this path if that is not NULL, else the first model with `tag` in its name, else for
 * an empty tag the usual quantisation. NULL if there is none. */
const hub_file *hub_find_model(const hub_repository *repository, const char *path, const char *tag);

/* The file with `word` in its name, such as "mmproj", that best goes with `model`; or NULL. */
const hub_file *hub_find_companion(const hub_repository *repository, const hub_file *model,
                                   const char *word);

/* The quantisation in its name, in capitals. */
void hub_read_tag(const hub_file *file, char tag[64]);

/* Of all its parts. */
int64_t hub_model_bytes(const hub_repository *repository, const hub_file *model);

/* Its URL, or its path in the cache. */
void hub_locate(const hub_repository *repository, const hub_file *file, char name[PATH_MAX]);

#endif
