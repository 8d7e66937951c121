#include "os/rocm.h"

#include "os/file.h"
#include "os/names.h"
#include "os/system.h"

#include <stdbool.h>

const char *const brt_hip_sonames[] = {"amdhip64_7.dll", "amdhip64_6.dll", "amdhip64.dll", NULL};

/* A relative one would make the working directory a source of code. */
static const char *sdk_folder(void) {
    const char *folder = getenv("HIP_PATH");
    return folder && brt_is_absolute(folder) ? folder : NULL;
}

/* The display driver puts the runtime in the system's folder. The SDK has its own copy. */
void brt_list_hip_files(brt_hip_files *files) {
    int count = 0;
    for (const char *const *soname = brt_hip_sonames; *soname; soname++) {
        files->names[count++] = *soname;
        char *path = files->paths[count];
        if (sdk_folder() &&
            snprintf(path, PATH_MAX, "%s/bin/%s", sdk_folder(), *soname) < PATH_MAX) {
            files->names[count++] = path;
        }
    }
    files->names[count] = NULL;
}

/* Only the SDK has hiprtc, under a name such as hiprtc0602.dll. */
void brt_list_hiprtc_files(const char *runtime_path, int major_version, brt_hip_files *files) {
    const char *slash = strrchr(runtime_path, '/');
    char folders[2][PATH_MAX] = {""};
    char pattern[32];
    snprintf(folders[0], PATH_MAX, "%.*s", slash ? (int)(slash - runtime_path) : 0, runtime_path);
    if (sdk_folder()) {
        snprintf(folders[1], PATH_MAX, "%s/bin", sdk_folder());
    }
    snprintf(pattern, sizeof pattern, HIPRTC_NAME, major_version);
    int count = 0;
    for (int i = 0; i < 2 && *folders[i]; i++) {
        brt_list found = brt_search_folder(folders[i], pattern);
        if (found.count) {
            stpcpy(files->paths[count++], (char *)found.items + (found.count - 1) * PATH_MAX);
        }
        brt_list_free(&found);
    }
    for (int i = 0; i <= count; i++) {
        files->names[i] = i < count ? files->paths[i] : NULL;
    }
}
