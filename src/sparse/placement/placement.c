#include "sparse/placement/placement.h"

#include "base/memory.h"
#include "base/numbers.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef enum { ANY_DEVICE, THE_CPU, A_GPU } device_kind;

/* Whether `text` is `name` or `name:N`. */
static bool spells(const char *text, const char *name, int *index) {
    size_t length = strlen(name);
    if (strncmp(text, name, length) != 0) {
        return false;
    }
    const char *number = text + length + 1;
    size_t digits = text[length] == ':' ? strspn(number, "0123456789") : 0;
    *index = digits > 0 && digits < 10 && !number[digits] ? (int)strtol(number, NULL, 10) : -1;
    return !text[length] || *index >= 0;
}

static berth_status parse_device(const char *text, const char *source, device_kind *kind,
                                 brt_gpu_request *request, berth_error *error) {
    *kind = strcmp(text, "auto") == 0 ? ANY_DEVICE : strcmp(text, "cpu") == 0 ? THE_CPU : A_GPU;
    if (*kind != A_GPU) {
        return BERTH_OK;
    }
    if (spells(text, "cuda", &request->index)) {
        request->api = BRT_CUDA;
    } else if (spells(text, "opencl", &request->index)) {
        request->api = BRT_OPENCL;
    } else if (spells(text, "hip", &request->index)) {
        return brt_fail(error, BERTH_NO_DEVICE,
                        "%s is '%s', but the solver has no HIP back end; AMD cards run through "
                        "'opencl'",
                        source, text);
    } else if (strcmp(text, "mpi") == 0) {
        return brt_fail(error, BERTH_NO_DEVICE, "%s is 'mpi', but the solver has no MPI back end",
                        source);
    } else {
        return brt_fail(error, BERTH_BAD_OPTION,
                        "%s is '%.40s', not auto, cpu, cuda[:N] or opencl[:N]", source, text);
    }
    return BERTH_OK;
}

static const void *first_device_array(const berth_matrix *matrix, const berth_options *options,
                                      brt_gpu_api *api) {
    bool triplets = matrix->layout == BERTH_TRIPLETS;
    const void *arrays[] = {matrix->values, matrix->indices,
                            triplets ? matrix->columns : matrix->starts, options->permutation};
    for (size_t i = 0; i < BRT_LENGTH(arrays); i++) {
        if (arrays[i] && brt_is_device_array(arrays[i], api)) {
            return arrays[i];
        }
    }
    return NULL;
}

berth_status brt_place_as_asked(const berth_matrix *matrix, const berth_options *options,
                                brt_place *place, berth_error *error) {
    *place = (brt_place){.spelling = "cpu"};
    brt_gpu_api array_api = BRT_CUDA;
    brt_gpu_request request = {.index = -1, .stream = options->stream};
    request.array = first_device_array(matrix, options, &array_api);
    request.api = array_api;

    const char *name = options->device && *options->device ? options->device : "auto";
    const char *variable = getenv("BERTH_DEVICE");
    const char *reason = "it was asked for";
    const char *source = "the device";
    bool is_fixed = request.stream || request.array;
    if (strcmp(name, "auto") == 0 && is_fixed) {
        reason = request.array ? "the matrix is in its memory" : "the stream belongs to it";
    } else if (strcmp(name, "auto") == 0 && variable && *variable) {
        name = variable;
        source = "BERTH_DEVICE";
        reason = "BERTH_DEVICE names it";
    }
    device_kind kind;
    berth_status status = parse_device(name, source, &kind, &request, error);
    if (status) {
        return status;
    }
    if ((kind == THE_CPU && is_fixed) || (request.array && request.api != array_api)) {
        return brt_fail(error, BERTH_BAD_OPTION, "the device is '%s', but %s belongs to another",
                        name, request.array ? "one of the matrix's arrays" : "the stream");
    }
    snprintf(place->why, sizeof place->why, "%s", reason);
    place->is_automatic = kind == ANY_DEVICE && !is_fixed;
    if ((kind == A_GPU || is_fixed) && !(status = brt_gpu_open(&request, &place->gpu, error))) {
        place->spelling = brt_gpu_traits_of(place->gpu)->spelling;
    }
    return status;
}

berth_status brt_check_budget(const brt_place *place, const brt_needs *needs, berth_error *error) {
    int64_t bytes = needs->device_bytes + (place->shares_host_memory ? needs->host_bytes : 0);
    if (place->gpu && place->is_automatic && bytes > place->budget_bytes) {
        return brt_fail(error, BERTH_OUT_OF_MEMORY,
                        "the plan needs %" PRId64 " MiB, and it has %" PRId64 " MiB available",
                        brt_divide_up(bytes, BRT_MIB), place->budget_bytes / BRT_MIB);
    }
    return BERTH_OK;
}

bool brt_should_leave(const brt_place *place, berth_status status) {
    return place->gpu && place->is_automatic &&
           (status == BERTH_OUT_OF_MEMORY || status == BERTH_DEVICE_FAILED ||
            status == BERTH_NO_DEVICE || status == BERTH_UNSUPPORTED);
}

void brt_move_to_cpu(brt_place *place, const char *cause) {
    snprintf(place->why, sizeof place->why, "moved from %s: %s", place->spelling, cause);
    brt_log(BERTH_LOG_WARNING, "the solver %s", place->why);
    brt_place_free(place);
}

void brt_place_free(brt_place *place) {
    if (place->gpu) {
        brt_gpu_close(place->gpu);
    }
    place->gpu = NULL;
    place->spelling = "cpu";
}
