/* The loaders of Level Zero and OpenCL pass over a driver that does not load, and say nothing.
 * Loading a vendor's drivers by name brings out the reason. */
#include "probe/probe.h"

#include "observe/linux/files.h"
#include "observe/text.h"

#include <stdlib.h>
#include <string.h>

static void try_driver(const char *library, bool may_be_absent) {
    berth_error error;
    void *handle;
    if (brt_library_open((const char *[]){library, NULL}, &handle, &error) &&
        !(may_be_absent && brt_is_absent(library, &error))) {
        brt_say("library", "%s", library);
        brt_give_up("failed", "%s", error.message);
    }
}

static void try_opencl_drivers(const char *vendor) {
    const char *named = secure_getenv("OCL_ICD_VENDORS");
    brt_folder folder;
    brt_folder_at(&folder, &(brt_files){.root = ""}, (brt_fact_prefix){0}, "%s",
                  named && *named ? named : "/etc/OpenCL/vendors");
    DIR *listing = opendir(folder.path);
    for (const char *name; (name = brt_next_name(listing));) {
        const char *extension = strrchr(name, '.');
        char library[PATH_MAX];
        if (extension && !strcmp(extension, ".icd") && strcasestr(name, vendor) &&
            brt_read_text(&folder, name, library, sizeof library) && *library) {
            brt_copy_line(library, sizeof library, library);
            try_driver(library, false);
        }
    }
}

/* `vendor` is as its .icd files are named: intel, amd or nvidia. */
static void try_drivers(const char *vendor) {
    brt_stage("load");
    if (!strcmp(vendor, "intel")) {
        try_driver("libze_intel_gpu.so.1", true);
    }
    try_opencl_drivers(vendor);
}

const brt_source brt_drivers_source = {.name = "drivers", .read = try_drivers};
