#include "sparse/driver/placement/placement.h"

#include "base/memory.h"
#include "sparse/driver/placement/self_test.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef enum { ANY_DEVICE, THE_CPU, A_GPU, MPI_RANKS } device_kind;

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
    for (brt_gpu_api api = BRT_CUDA; api <= BRT_OPENCL; api++) {
        if (spells(text, brt_gpu_api_name(api), &request->index)) {
            request->api = api;
            return BERTH_OK;
        }
    }
    if (strcmp(text, "mpi") == 0) {
        *kind = MPI_RANKS;
    } else {
        return brt_fail(error, BERTH_BAD_OPTION,
                        "%s is '%.40s', not auto, cpu, cuda[:N], hip[:N], opencl[:N] or mpi",
                        source, text);
    }
    return BERTH_OK;
}

static const void *first_device_array(const berth_matrix *matrix, const berth_options *options,
                                      brt_gpu_api *api) {
    bool triplets = matrix->layout == BERTH_TRIPLETS;
    const void *arrays[] = {matrix->values, matrix->indices,
                            triplets ? matrix->column_indices : matrix->starts,
                            options->permutation};
    for (size_t i = 0; i < BRT_LENGTH(arrays); i++) {
        if (arrays[i] && brt_is_device_array(arrays[i], api)) {
            return arrays[i];
        }
    }
    return NULL;
}

static berth_status open_named(brt_place *place, berth_error *error) {
    const berth_status status =
        brt_open_self_tested(&place->opening, &place->named, &place->gpu, error);
    place->spelling = status ? place->spelling : brt_gpu_traits_of(place->gpu)->spelling;
    return status;
}

berth_status brt_await_gpu(brt_place *place, berth_error *error) {
    return place->opening ? open_named(place, error) : BERTH_OK;
}

berth_status brt_place_as_asked(const berth_matrix *matrix, const berth_options *options,
                                brt_place *place, berth_error *error) {
    *place = (brt_place){
        .spelling = "cpu", .memory_limit = options->memory_limit, .threads = options->threads};
    brt_gpu_api array_api = BRT_CUDA;
    brt_gpu_request request = {
        .index = -1, .stream = options->stream, .host_threads = place->threads};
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
    bool is_host = kind == THE_CPU || kind == MPI_RANKS;
    if ((is_host && is_fixed) || (request.array && request.api != array_api)) {
        return brt_fail(error, BERTH_BAD_OPTION, "the device is '%s', but %s belongs to another",
                        name, request.array ? "one of the matrix's arrays" : "the stream");
    }
    snprintf(place->why, sizeof place->why, "%s", reason);
    place->is_mpi = kind == MPI_RANKS;
    place->spelling = place->is_mpi ? "mpi" : "cpu";
    place->is_automatic = kind == ANY_DEVICE && !is_fixed;
    if (kind != A_GPU && !is_fixed) {
        return BERTH_OK;
    }
    /* A GPU that has never opened may well not, which the caller should hear at once. */
    place->named = request;
    if (!is_fixed && !options->factor && !options->allocator && brt_has_opened(&request)) {
        place->opening = brt_start_opening(&request, matrix->rows);
    }
    return place->opening ? BERTH_OK : open_named(place, error);
}

bool brt_should_leave(const brt_place *place, berth_status status) {
    return brt_may_move(place) && (status == BERTH_OUT_OF_MEMORY || status == BERTH_DEVICE_FAILED ||
                                   status == BERTH_NO_DEVICE || status == BERTH_UNSUPPORTED);
}

void brt_explain(brt_place *place, const char *format, ...) {
    size_t used = strlen(place->why);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(place->why + used, sizeof place->why - used, format, arguments);
    va_end(arguments);
    /* A driver's words may be in any encoding, which JSON does not allow. */
    for (char *at = place->why + used; *at; at++) {
        if (*at < ' ' || *at > '~') {
            *at = ' ';
        }
    }
}

static brt_gpu_request request_of(const brt_place *place, const brt_candidate *gpu) {
    return (brt_gpu_request){
        .api = gpu->record.api, .index = gpu->record.index, .host_threads = place->threads};
}

void brt_expect_gpu(brt_place *place, const brt_candidate *gpu, int64_t rows) {
    const brt_gpu_request request = request_of(place, gpu);
    place->opening = brt_start_opening(&request, rows);
}

/* Opens the fastest untried GPU that will open; with none, the place is the CPU. */
static void take_next_device(brt_place *place) {
    while (!place->gpu && place->untried_count > 0) {
        const brt_gpu_request request = request_of(place, &place->untried[--place->untried_count]);
        berth_error error;
        if (brt_finish_opening(&place->opening, &request, &place->gpu, &error)) {
            brt_explain(place, "; but %s", error.message);
            brt_log(BERTH_LOG_WARNING, "the solver passes over a GPU: %s", error.message);
        } else {
            place->spelling = brt_gpu_traits_of(place->gpu)->spelling;
        }
    }
}

bool brt_may_repay_gpu(brt_place *place, double cpu_ms, double least_ms) {
    brt_explain(place, "cpu %.3g s%s", cpu_ms / 1e3,
                cpu_ms > least_ms ? "" : ", too short to repay starting a GPU");
    return cpu_ms > least_ms;
}

void brt_take_fastest(brt_place *place, const brt_survey *survey, double cpu_ms,
                      brt_gpu_time *gpu_ms, const void *context) {
    if (survey->count == 0) {
        brt_explain(place, "; %s", survey->obstacle);
    }
    for (const brt_candidate *gpu = survey->candidates; gpu < survey->candidates + survey->count;
         gpu++) {
        const double ms = gpu_ms(context, gpu);
        brt_explain(place, ", %s:%d ", brt_gpu_api_name(gpu->record.api), gpu->record.index);
        if (isfinite(ms)) {
            brt_explain(place, "%.3g s with its start", ms / 1e3);
        } else {
            brt_explain(place, "has too little memory");
        }
        if (ms < cpu_ms) {
            int at = place->untried_count++;
            for (; at > 0 && gpu_ms(context, &place->untried[at - 1]) <= ms; at--) {
                place->untried[at] = place->untried[at - 1];
            }
            place->untried[at] = *gpu;
        }
    }
    take_next_device(place);
}

static bool same_device(const brt_gpu *a, const brt_gpu *b) {
    return a && b && strcmp(brt_gpu_traits_of(a)->spelling, brt_gpu_traits_of(b)->spelling) == 0;
}

bool brt_same_queue(const brt_gpu *a, const brt_gpu *b) {
    return same_device(a, b) && brt_gpu_stream(a) == brt_gpu_stream(b);
}

berth_status brt_follow(const brt_place *leader, bool is_tied, brt_place *place,
                        berth_error *error) {
    const bool follows = place->is_automatic || (same_device(place->gpu, leader->gpu) && !is_tied);
    if (place->is_automatic) {
        snprintf(place->why, sizeof place->why, "the earlier factor is there");
        place->is_automatic = false;
    }
    if (!follows || !leader->gpu) {
        return BERTH_OK;
    }
    brt_gpu_request request = brt_request_for(leader->gpu);
    request.stream = brt_gpu_stream(leader->gpu);
    request.host_threads = place->threads;
    brt_place_free(place);
    const berth_status status = brt_gpu_open(&request, &place->gpu, error);
    place->spelling = status ? place->spelling : brt_gpu_traits_of(place->gpu)->spelling;
    return status;
}

void brt_leave_device(brt_place *place, const char *cause) {
    place->why[0] = '\0';
    brt_explain(place, "moved from %s: %s", place->spelling, cause);
    brt_place_free(place);
    take_next_device(place);
    brt_log(BERTH_LOG_WARNING, "the solver is now on %s, having %s", place->spelling, place->why);
}

void brt_place_free(brt_place *place) {
    brt_abandon_opening(&place->opening);
    if (place->gpu) {
        brt_gpu_close(place->gpu);
    }
    place->gpu = NULL;
    place->spelling = "cpu";
}
