#include "device/hip_runtime.h"

#include "base/error.h"
#include "base/memory.h"
#include "device/driver.h"
#include "observe/errand.h"
#include "os/file.h"
#include "os/rocm.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { COMPILE_TIMEOUTS = 8 };

static berth_status bind_runtime(void *library, brt_hip *hip, berth_error *error) {
    static const char *const names[] = {HIP_FUNCTIONS(BRT_FUNCTION_NAME)
                                            HIP_SOLVER_FUNCTIONS(BRT_FUNCTION_NAME) NULL};
    static const char *const layouts[] = {HIP_PROPERTY_FUNCTIONS(BRT_FUNCTION_NAME) NULL};
    berth_status status = brt_library_bind(library, names, hip, error);
    if (status) {
        return status;
    }
    brt_library_bind(library, layouts, &hip->layouts, NULL);
    if (hip->hipRuntimeGetVersion(&hip->version) ||
        !brt_library_path(library, names[0], hip->path)) {
        return brt_fail(error, BERTH_NO_DEVICE, "HIP does not start; see `berth doctor`");
    }
    /* From 5.7 on, a graph's node is known to take a module's function. */
    static const char *const graphs[] = {HIP_GRAPH_FUNCTIONS(BRT_FUNCTION_NAME) NULL};
    hip->has_graphs = hip->version >= brt_hip_release(5, 7) &&
                      !brt_library_bind(library, graphs, &hip->graphs, NULL);
    return BERTH_OK;
}

void brt_find_loaded_hip(char path[PATH_MAX]) {
    atomic_ullong never_looked = 0;
    void *library = brt_library_if_loaded(brt_hip_sonames, &never_looked);
    if (!library || !brt_library_path(library, "hipRuntimeGetVersion", path)) {
        *path = '\0';
    }
}

static berth_status open_runtime(const char *path, void **library, berth_error *error) {
    brt_hip_files files;
    brt_list_hip_files(&files);
    return brt_library_open(*path ? (const char *[]){path, NULL} : files.names, library, error);
}

static void *probes_runtime;

berth_status brt_load_hip_unguarded(const char *path, berth_error *error) {
    return open_runtime(path, &probes_runtime, error);
}

berth_status brt_load_hip(int device, brt_hip *hip, berth_error *error) {
    atomic_ullong never_looked = 0;
    void *library =
        probes_runtime ? probes_runtime : brt_library_if_loaded(brt_hip_sonames, &never_looked);
    if (library) {
        return bind_runtime(library, hip, error);
    }
    char command[32];
    snprintf(command, sizeof command, "hip-context check %d", device);
    berth_status status = berth_private_errand(&(brt_errand){"HIP", command, -1, 1, NULL}, error);
    if (status == BERTH_DEVICE_FAILED) {
        return brt_fail(error, BERTH_NO_DEVICE, "hip:%d cannot be used: %s", device,
                        error ? error->message : "");
    }
    status = status ? status : open_runtime("", &library, error);
    return status ? status : bind_runtime(library, hip, error);
}

bool brt_describe_hip_pointer(const brt_hip *hip, const void *array, hip_pointer_facts *facts) {
    *facts = (hip_pointer_facts){0};
    if (hip->hipPointerGetAttributes(facts, array)) {
        /* HIP 5 counts a host's pointer as an error, which the caller must not find later. */
        hip->hipGetLastError();
        return false;
    }
    return facts->is_managed ||
           facts->memory_type == (hip->version < brt_hip_release(6, 0) ? HIP_5_MEMORY_ON_DEVICE
                                                                       : HIP_6_MEMORY_ON_DEVICE);
}

/* A process that has not loaded the runtime has no HIP arrays. */
bool brt_is_hip_array(const void *array) {
    static atomic_bool is_claimed;
    static atomic_ullong loads_when_absent;
    static atomic_bool is_bound;
    static brt_hip hip;
    void *library = is_bound ? NULL : brt_library_if_loaded(brt_hip_sonames, &loads_when_absent);
    hip_pointer_facts facts;
    if (library) {
        brt_hip own = {0};
        if (bind_runtime(library, &own, NULL)) {
            return false;
        }
        /* No lock, which a fork might leave held. */
        if (!atomic_exchange(&is_claimed, true)) {
            hip = own;
            is_bound = true;
        }
        return brt_describe_hip_pointer(&own, array, &facts);
    }
    return is_bound && brt_describe_hip_pointer(&hip, array, &facts);
}

static berth_status cannot_pass(berth_error *error) {
    return brt_fail(error, BERTH_DEVICE_FAILED, "cannot share a file with hiprtc: %s",
                    strerror(errno));
}

static berth_status take_code(int file, brt_binary *binary, berth_error *error) {
    binary->bytes = lseek(file, 0, SEEK_END);
    binary->data = BRT_NEW(char, binary->bytes);
    if (!binary->data) {
        return brt_no_memory(error, "a device's kernels");
    }
    return pread(file, binary->data, (size_t)binary->bytes, 0) == binary->bytes
               ? BERTH_OK
               : cannot_pass(error);
}

/* Old releases of hiprtc crash on a target that they do not know. The child reads the options and
 * the source from a file, and writes the code over them. */
berth_status brt_compile_hip(const brt_hip *hip, const brt_kernel_key *key, brt_binary *binary,
                             berth_error *error) {
    char command[PATH_MAX + 400];
    snprintf(command, sizeof command, "hiprtc read %d %s %s", hip->version, key->target, hip->path);
    int file = brt_open_nameless_file();
    if (file < 0) {
        return cannot_pass(error);
    }
    berth_status status =
        dprintf(file, "-O3 -w %s\n%s", key->options, key->source) < 0
            ? cannot_pass(error)
            : berth_private_errand(&(brt_errand){"hiprtc", command, file, COMPILE_TIMEOUTS, NULL},
                                   error);
    status = status ? status : take_code(file, binary, error);
    close(file);
    return status;
}
