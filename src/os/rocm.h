/* Where HIP's runtime may be. AMD's packages leave its folder off the loader's path. */
#ifndef BERTH_OS_ROCM_H
#define BERTH_OS_ROCM_H

#include <limits.h>

enum { BRT_HIP_RELEASES = 3, BRT_HIP_FOLDERS = 3 };

/* Newest first, and NULL-terminated. */
extern const char *const brt_hip_sonames[BRT_HIP_RELEASES + 1];

typedef struct {
    const char *names[BRT_HIP_RELEASES * BRT_HIP_FOLDERS + 1]; /* NULL-terminated */
    char paths[BRT_HIP_RELEASES * BRT_HIP_FOLDERS][PATH_MAX];
} brt_hip_files;

/* Each soname in turn: on the loader's path, under $ROCM_PATH/lib, and under /opt/rocm/lib. */
void brt_list_hip_files(brt_hip_files *files);

#endif
