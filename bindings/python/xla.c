/* The handler that XLA calls for berth.jax. It runs without the interpreter.
 *
 * The operands are a matrix's rows, columns, values and digests, and for a solve the vectors. Under
 * vmap all have the same leading dimensions, but a length of 1 stands for any. */
#include "calls.h"

#include "base/error.h"
#include "base/memory.h"
#include "kept.h"
#include "xla.h"

#include <limits.h>
#include <stdatomic.h>

enum { ROWS, COLUMNS, VALUES, DIGESTS, VECTORS };
enum { SOLVE, SOLVE_TRANSPOSED, DETERMINANT, SELECTED_INVERSE };

typedef struct {
    int64_t job;
    int64_t n;
    int64_t is_lower;
} job_attribute;

typedef struct {
    xla_buffer *const *operands;
    xla_buffer *const *results;
    job_attribute asked;
    kept_key key;
    brt_gpu_api api;
    bool is_on_gpu;
    int batch_rank; /* the leading dimensions that are walked; a solve takes the rest at once */
    int64_t member;
} call;

static atomic_llong analyses;
static atomic_llong factorisations;

static int64_t product(const xla_buffer *buffer, int64_t from, int64_t to) {
    int64_t items = 1;
    for (int64_t d = from; d < to; d++) {
        items *= buffer->dimensions[d];
    }
    return items;
}

static berth_scalar scalar_of(const xla_buffer *buffer) {
    return buffer->type == XLA_F32    ? BERTH_FLOAT32
           : buffer->type == XLA_C128 ? BERTH_COMPLEX128
           : buffer->type == XLA_C64  ? BERTH_COMPLEX64
                                      : BERTH_FLOAT64;
}

/* Those of any other type are integers of 32 bits. */
static int64_t item_bytes(const xla_buffer *buffer) {
    return buffer->type == XLA_C128                             ? 16
           : buffer->type == XLA_F64 || buffer->type == XLA_C64 ? 8
                                                                : 4;
}

/* Where the present member's part of a buffer starts. */
static void *part_of(const call *self, const xla_buffer *buffer) {
    int64_t offset = 0;
    int64_t rest = self->member;
    for (int d = self->batch_rank; d-- > 0; rest /= self->results[0]->dimensions[d]) {
        offset += rest % self->results[0]->dimensions[d] % buffer->dimensions[d] *
                  product(buffer, d + 1, buffer->rank);
    }
    return buffer->data + offset * item_bytes(buffer);
}

/* Moves a few bytes to or from a buffer, in their turn on XLA's stream. */
static berth_status exchange(const call *self, const xla_buffer *buffer, void *host, size_t bytes,
                             bool to_host, berth_error *error) {
    void *array = part_of(self, buffer);
    if (!self->is_on_gpu) {
        memcpy(to_host ? host : array, to_host ? array : host, bytes);
        return BERTH_OK;
    }
    kept_key key;
    memset(&key, 0, sizeof key);
    key.n = -1;
    key.options.stream = self->key.options.stream;
    kept *entry = take_kept(&key);
    if (!entry) {
        return brt_no_memory(error, "a device");
    }
    const brt_gpu_request request = {self->api, -1, key.options.stream, array, 1};
    berth_status status = entry->gpu ? BERTH_OK : brt_gpu_open(&request, &entry->gpu, error);
    if (!status) {
        status = to_host ? brt_gpu_download(entry->gpu, array, 0, host, (int64_t)bytes, error)
                         : brt_gpu_upload(entry->gpu, array, 0, host, (int64_t)bytes, error);
    }
    return_kept(entry);
    return status;
}

static berth_status factor(const call *self, kept *entry, digest values, berth_error *error) {
    const kept_key *key = &entry->key;
    const berth_matrix matrix = {.rows = key->n,
                                 .cols = key->n,
                                 .layout = BERTH_TRIPLETS,
                                 .kind = key->is_lower ? BERTH_SYMMETRIC : BERTH_GENERAL,
                                 .triangle = key->is_lower ? BERTH_LOWER : BERTH_BOTH,
                                 .indices = part_of(self, self->operands[ROWS]),
                                 .column_indices = part_of(self, self->operands[COLUMNS]),
                                 .entries = key->entries,
                                 .values = part_of(self, self->operands[VALUES])};
    berth_status status = BERTH_OK;
    if (!entry->solver) {
        status = berth_analyse(&matrix, &key->options, &entry->solver, error);
        analyses++;
    }
    if (!status && (!entry->has_factor || memcmp(&entry->values, &values, sizeof values) != 0)) {
        status =
            berth_factor_as(entry->solver, (berth_scalar)key->options.scalar, matrix.values, error);
        entry->has_factor = !status;
        entry->values = values;
        factorisations++;
    }
    return status;
}

static berth_statistics statistics_of(const berth_solver *solver) {
    berth_statistics statistics = {.size = sizeof statistics};
    berth_read_statistics(solver, &statistics, NULL);
    return statistics;
}

static berth_status solve(const call *self, berth_solver *solver, berth_error *error) {
    const xla_buffer *x = self->results[0];
    const berth_solve_options options = {sizeof options,
                                         .transpose = self->asked.job == SOLVE_TRANSPOSED};
    const berth_status status =
        berth_solve_as(solver, &options, scalar_of(x), part_of(self, self->operands[VECTORS]),
                       part_of(self, x), product(x, self->batch_rank, x->rank - 1), error);
    return status || !statistics_of(solver).singular
               ? status
               : brt_fail(error, BERTH_SINGULAR,
                          "the matrix is singular to working precision, so x has no gradient");
}

static berth_status find_determinant(const call *self, berth_solver *solver, berth_error *error) {
    berth_determinant found;
    const berth_status status = berth_log_determinant(solver, &found, error);
    if (status) {
        return status;
    }
    double doubles[] = {found.sign[0], found.sign[1], found.logarithm};
    float floats[] = {(float)doubles[0], (float)doubles[1], (float)doubles[2]};
    return self->results[0]->type == XLA_F64
               ? exchange(self, self->results[0], doubles, sizeof doubles, false, error)
               : exchange(self, self->results[0], floats, sizeof floats, false, error);
}

/* The second result says whether the first has been written. */
static berth_status select_inverse(const call *self, berth_solver *solver, berth_error *error) {
    int32_t has_one = statistics_of(solver).method == BERTH_METHOD_LDL;
    const berth_status status =
        has_one ? berth_selected_inverse(solver, part_of(self, self->results[0]), NULL, error)
                : BERTH_OK;
    return status ? status
                  : exchange(self, self->results[1], &has_one, sizeof has_one, false, error);
}

static berth_status run_member(call *self, berth_error *error) {
    digest digests[2];
    berth_status status =
        exchange(self, self->operands[DIGESTS], digests, sizeof digests, true, error);
    if (status) {
        return status;
    }
    self->key.pattern = digests[0];
    kept *entry = take_kept(&self->key);
    if (!entry) {
        return brt_no_memory(error, "a solver");
    }
    if (!(status = factor(self, entry, digests[1], error))) {
        status = self->asked.job == DETERMINANT ? find_determinant(self, entry->solver, error)
                 : self->asked.job == SELECTED_INVERSE ? select_inverse(self, entry->solver, error)
                                                       : solve(self, entry->solver, error);
    }
    return_kept(entry);
    return status;
}

static berth_status run(call *self, const xla_frame *frame, void *stream, berth_error *error) {
    const xla_array *options = frame->attributes.items[1];
    if (options->count != sizeof self->key.options) {
        return brt_fail(error, BERTH_UNSUPPORTED, "the program was compiled for another release");
    }
    const xla_buffer *values = self->operands[VALUES];
    memcpy(&self->asked, frame->attributes.items[0]->data, sizeof self->asked);
    memset(&self->key, 0, sizeof self->key);
    memcpy(&self->key.options, options->data, options->count);
    self->key.options.stream = stream;
    self->key.options.scalar = scalar_of(values);
    self->key.n = self->asked.n;
    self->key.is_lower = self->asked.is_lower;
    self->key.entries = values->dimensions[values->rank - 1];
    self->batch_rank = (int)values->rank - 1;
    while (self->batch_rank > 0 && self->operands[DIGESTS]->dimensions[self->batch_rank - 1] == 1) {
        self->batch_rank--;
    }
    berth_status status = BERTH_OK;
    for (; !status && self->member < product(self->results[0], 0, self->batch_rank);
         self->member++) {
        status = run_member(self, error);
    }
    return status;
}

static void *handle(xla_frame *frame, bool is_on_gpu, brt_gpu_api api) {
    if (frame->extensions && frame->extensions->type == XLA_METADATA) {
        xla_metadata *metadata = ((xla_metadata_extension *)frame->extensions)->metadata;
        metadata->version = (xla_version){sizeof(xla_version), NULL, XLA_MAJOR, XLA_MINOR};
        metadata->traits = 0;
        return NULL;
    }
    xla_stream_request stream = {sizeof stream, .context = frame->context};
    void *failure = is_on_gpu ? frame->api->get_stream(&stream) : NULL;
    call self = {frame->operands.items, frame->results.items, .api = api, .is_on_gpu = is_on_gpu};
    berth_error error;
    if (failure || !run(&self, frame, stream.stream, &error)) {
        return failure;
    }
    const int code =
        error.status == BERTH_OUT_OF_MEMORY ? XLA_RESOURCE_EXHAUSTED : XLA_INVALID_ARGUMENT;
    return frame->api->create_error(
        &(xla_error_request){sizeof(xla_error_request), NULL, error.message, code});
}

static void *handle_cpu(xla_frame *frame) {
    return handle(frame, false, BRT_CUDA);
}

static void *handle_cuda(xla_frame *frame) {
    return handle(frame, true, BRT_CUDA);
}

static void *handle_rocm(xla_frame *frame) {
    return handle(frame, true, BRT_HIP);
}

static PyObject *xla_handlers(PyObject *module, PyObject *unused) {
    (void)module, (void)unused;
    return Py_BuildValue("NNN", PyCapsule_New((void *)handle_cpu, NULL, NULL),
                         PyCapsule_New((void *)handle_cuda, NULL, NULL),
                         PyCapsule_New((void *)handle_rocm, NULL, NULL));
}

/* For the attribute. None of the options may be an address. */
static PyObject *pack_options(PyObject *module, PyObject *fields) {
    (void)module;
    berth_options options;
    memset(&options, 0, sizeof options);
    options.size = sizeof options;
    return fill_options(fields, &options)
               ? PyBytes_FromStringAndSize((const char *)&options, sizeof options)
               : NULL;
}

/* The solvers, the analyses and the factorisations, after clearing all three if so asked. */
static PyObject *xla_cache(PyObject *module, PyObject *clears) {
    (void)module;
    if (clears == Py_True) {
        analyses = factorisations = 0;
    }
    PyThreadState *thread = PyEval_SaveThread();
    const int solvers = trim_kept(clears == Py_True ? 0 : INT_MAX);
    PyEval_RestoreThread(thread);
    return Py_BuildValue("iLL", solvers, (long long)analyses, (long long)factorisations);
}

PyMethodDef xla_methods[] = {{"xla_handlers", xla_handlers, METH_NOARGS, NULL},
                             {"pack_options", pack_options, METH_O, NULL},
                             {"xla_cache", xla_cache, METH_O, NULL},
                             {0}};
