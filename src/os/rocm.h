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

/* Each soname in turn: where the loader looks, and then in the folders of AMD's packages. */
void brt_list_hip_files(brt_hip_files *files);

/* The files that may be the hiprtc of the runtime at `runtime_path`, best first. */
void brt_list_hiprtc_files(const char *runtime_path, int major_version, brt_hip_files *files);

#endif
