/* A build's rocBLAS: where its library is, and which targets its kernel indexes name. */
#include "observe/system.h"

#include "base/memory.h"
#include "observe/text.h"
#include "os/file.h"
#include "os/names.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* People name the library's folder, a prefix above it, or the kernels' folder below it. */
static const char *const library_patterns[] = {
    ROCBLAS_NAME "*", BRT_LIBRARY_FOLDERS "/" ROCBLAS_NAME "*", "rocm*/" ROCBLAS_NAME "*",
    "lib/*/" ROCBLAS_NAME "*"};
static const char *const patterns_from_kernels[] = {
    "../../" ROCBLAS_NAME "*", "../../../" ROCBLAS_NAME "*", "../" ROCBLAS_NAME "*"};

/* In the order that rocBLAS tries them from its own folder; the last is Debian's. */
static const char *const kernel_patterns[] = {"../../Tensile/library", "library",
                                              "../rocblas/library", "rocblas/library",
                                              "rocblas/*/library"};

static bool find_first(brt_facts *facts, const char *folder, const char *const *patterns,
                       size_t count, char path[PATH_MAX]) {
    bool found = false;
    for (size_t i = 0; i < count && !found; i++) {
        brt_list matches = brt_search_folder(folder, patterns[i]);
        found = matches.count && realpath(matches.items, path);
        facts->incomplete |= matches.lacked_memory;
        brt_list_free(&matches);
    }
    if (!found) {
        path[0] = '\0';
    }
    return found;
}

static const char *indexed_target(char *file) {
    char *extension = strrchr(file, '.');
    if (!extension || (strcmp(extension, ".dat") != 0 && strcmp(extension, ".yaml") != 0)) {
        return NULL;
    }
    *extension = '\0';
    const char *lazy = brt_after(file, "TensileLibrary_lazy_");
    const char *target = lazy ? lazy : brt_after(file, "TensileLibrary_");
    return !target ? "any" : brt_after(target, "gfx") ? target : NULL;
}

/* Lists the targets with a space after each; "any" is an index that names none. */
static bool list_targets(brt_facts *facts, const char *folder, char *targets, size_t bytes) {
    static const char *const patterns[] = {"TensileLibrary*", "gfx*/TensileLibrary*"};
    targets[0] = '\0';
    bool has_files = false;
    for (size_t i = 0; i < BRT_LENGTH(patterns); i++) {
        brt_list matches = brt_search_folder(folder, patterns[i]);
        char(*paths)[PATH_MAX] = matches.items;
        for (int64_t k = 0; k < matches.count; k++) {
            const char *target = indexed_target(strrchr(paths[k], '/') + 1);
            size_t used = strlen(targets);
            if (target) {
                snprintf(targets + used, bytes - used, "%s ", target);
            }
        }
        has_files |= matches.count > 0;
        facts->incomplete |= matches.lacked_memory;
        brt_list_free(&matches);
    }
    return has_files;
}

berth_status brt_observe_rocblas(brt_facts *facts, const char *given, char library[PATH_MAX],
                                 berth_error *error) {
    char folder[PATH_MAX];
    if (!realpath(given, folder)) {
        return brt_fail(error, BERTH_BAD_OPTION, "cannot read the rocBLAS folder %s: %s", given,
                        strerror(errno));
    }
    char targets[2048];
    bool has_kernels = list_targets(facts, folder, targets, sizeof targets);
    if (!find_first(facts, folder, library_patterns, BRT_LENGTH(library_patterns), library) &&
        has_kernels) {
        find_first(facts, folder, patterns_from_kernels, BRT_LENGTH(patterns_from_kernels),
                   library);
    }

    char start[PATH_MAX];
    stpcpy(start, *library ? library : folder);
    if (*library) {
        *strrchr(start, '/') = '\0';
    }
    const char *override = getenv("ROCBLAS_TENSILE_LIBPATH");
    char kernels[PATH_MAX];
    if (override && *override) {
        has_kernels = list_targets(facts, override, targets, sizeof targets);
    }
    for (size_t i = 0; i < BRT_LENGTH(kernel_patterns) && !has_kernels && !override; i++) {
        has_kernels = find_first(facts, start, kernel_patterns + i, 1, kernels) &&
                      list_targets(facts, kernels, targets, sizeof targets);
    }
    if (facts->incomplete) {
        return brt_no_memory(error, "rocBLAS's files");
    }
    if (!*library && !has_kernels) {
        return brt_fail(error, BERTH_BAD_OPTION,
                        "%s holds neither " ROCBLAS_NAME " nor rocBLAS's TensileLibrary files",
                        given);
    }
    brt_set_fact(facts, "build/", "rocblas", folder);
    brt_set_fact(facts, "build/", "rocblas_targets", has_kernels ? targets : NULL);
    return BERTH_OK;
}
