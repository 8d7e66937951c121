#include "os/rocm.h"

#include "os/names.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

const char *const brt_hip_sonames[] = {"libamdhip64.so.7", "libamdhip64.so.6", "libamdhip64.so.5",
                                       NULL};

void brt_list_hip_files(brt_hip_files *files) {
    const char *const prefixes[] = {secure_getenv("ROCM_PATH"), "/opt/rocm"};
    int count = 0;
    for (const char *const *soname = brt_hip_sonames; *soname; soname++) {
        files->names[count++] = *soname;
        for (int i = 0; i < BRT_HIP_FOLDERS - 1; i++) {
            char *path = files->paths[count];
            /* A relative prefix would make the working directory a source of code. */
            if (prefixes[i] && prefixes[i][0] == '/' &&
                snprintf(path, PATH_MAX, "%s/lib/%s", prefixes[i], *soname) < PATH_MAX) {
                files->names[count++] = path;
            }
        }
    }
    files->names[count] = NULL;
}

void brt_list_hiprtc_files(const char *runtime_path, int major_version, brt_hip_files *files) {
    const char *slash = strrchr(runtime_path, '/');
    const int folder = slash ? (int)(slash - runtime_path) : 0;
    snprintf(files->paths[0], PATH_MAX, "%.*s/libhiprtc.so.%d", folder, runtime_path,
             major_version);
    snprintf(files->paths[1], PATH_MAX, HIPRTC_NAME, major_version);
    snprintf(files->paths[2], PATH_MAX, "%.*s/libhiprtc.so", folder, runtime_path);
    for (int i = 0; i <= 3; i++) {
        files->names[i] = i < 3 ? files->paths[i] : NULL;
    }
}
