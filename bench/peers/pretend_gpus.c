/* Pretend CUDA cards for llama.cpp, loaded through GGML_BACKEND_PATH. They accept every operation,
 * store nothing and compute nothing, so llama.cpp reserves memory as it would on real ones.
 *
 *   cc -shared -fPIC -DAPI_VERSION=3 pretend_gpus.c -o pretend_gpus.so
 *   PRETEND_GPU_MIB=24576,12288 gives the free memory of each.
 *
 * Named in LD_PRELOAD too, it keeps a whole load from touching the host's memory.
 *
 * ggml does not install its plug-in header, so the tables restate its layout: version 2 is that of
 * build 9222, and version 3 that of build 11549. */
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#ifndef API_VERSION
#define API_VERSION 3
#endif

enum { MOST_GPUS = 8, ALIGNMENT = 128, ROW_PIECE = 512, LENDING_BATCH = 32 };
enum { TYPE_F16 = 1, DEVICE_GPU = 1 };

typedef void (*slot)(void);
#define SLOT(function) ((slot)(function))

typedef struct tensor {
    int type;
    void *buffer;
    int64_t shape[4];
    size_t strides[4];
    int operation;
    int32_t parameters[16];
    int32_t flags;
    struct tensor *sources[10];
    struct tensor *viewed;
} tensor;

typedef struct {
    slot free, base, init, fill, set, get, set_2d, get_2d, copy, clear, reset;
} buffer_calls;

typedef struct {
    slot name, description, memory, type, properties, open, buffer_type, host_buffer_type;
    slot from_host, supports, reads, borrows, events[3];
    void *registry;
    struct gpu *gpu;
} device;

typedef struct {
#if API_VERSION == 2
    slot name, allocate, alignment, most_bytes, bytes, is_host;
#else
    slot name, allocate, allocate_many, alignment, most_bytes, bytes, bytes_of_many, is_host;
#endif
    device *device;
    void *context;
} buffer_type;

typedef struct {
    buffer_calls calls;
    buffer_type *type;
} buffer;

typedef struct {
    void *guid;
    slot name, free, transfers[5], synchronize, plans[4], compute, events[2], optimize;
    device *device;
    void *context;
} stream;

typedef struct {
    const char *name, *description;
    size_t free_bytes, total_bytes;
    int type;
    const char *id;
    bool asynchronous, has_host_buffers, wraps_host_memory, has_events, maps_files;
} properties;

typedef struct gpu {
    device device;
    buffer_type memory;
    char name[16];
    size_t bytes;
} gpu;

buffer *ggml_backend_buffer_init(buffer_type *type, buffer_calls calls, void *context, size_t size);
buffer *ggml_backend_buft_alloc_buffer(buffer_type *type, size_t size);
buffer_type *ggml_backend_cpu_buffer_type(void);
void *ggml_backend_reg_by_name(const char *name);
void ggml_backend_unload(void *registry);
const char *ggml_op_name(int operation);
bool ggml_is_quantized(int type);
size_t ggml_row_size(int type, int64_t elements);
size_t ggml_nbytes(const tensor *t);
int64_t ggml_nelements(const tensor *t);
int64_t ggml_nrows(const tensor *t);

static gpu gpus[MOST_GPUS];
static size_t gpu_count;
static buffer_type pinned;

/* These stand for calls whose arguments do not matter. */
static size_t zero(void) {
    return 0;
}

static size_t one(void) {
    return 1;
}

static size_t alignment(void) {
    return ALIGNMENT;
}

static const char *description(void) {
    return "pretend";
}

static const char *pinned_name(void) {
    return "CUDA_Host";
}

static bool is(const tensor *t, const char *operation) {
    return !strcmp(ggml_op_name(t->operation), operation);
}

static void read_zeros(buffer *b, const tensor *t, void *data, size_t at, size_t size) {
    (void)b, (void)t, (void)at;
    memset(data, 0, size);
}

static buffer *allocate(buffer_type *type, size_t size) {
    buffer_calls calls = {.base = SLOT(alignment), /* an address that is never read */
                          .fill = SLOT(zero),
                          .set = SLOT(zero),
                          .get = SLOT(read_zeros),
                          .clear = SLOT(zero)};
    return ggml_backend_buffer_init(type, calls, NULL, size);
}

static size_t widened_bytes(const tensor *t) {
    return t->type == TYPE_F16 ? 0 : 2 * (size_t)ggml_nelements(t);
}

/* CUDA pads a quantised tensor's last row, and widens attention's keys and values to f16. */
static size_t tensor_bytes(buffer_type *type, const tensor *t) {
    (void)type;
    int64_t missing = ggml_is_quantized(t->type) ? -t->shape[0] & (ROW_PIECE - 1) : 0;
    size_t bytes = ggml_nbytes(t) + ggml_row_size(t->type, missing);
    if (API_VERSION > 2 && is(t, "FLASH_ATTN_EXT")) {
        const tensor *keys = t->sources[1];
        const tensor *values = t->sources[2];
        bool is_shared =
            values->viewed && (values->viewed == keys || values->viewed == keys->viewed);
        bytes += widened_bytes(keys) + (is_shared ? 0 : widened_bytes(values));
    }
    return bytes;
}

static buffer *allocate_pinned(buffer_type *type, size_t size) {
    buffer *made = ggml_backend_buft_alloc_buffer(ggml_backend_cpu_buffer_type(), size);
    if (made) {
        made->type = type;
    }
    return made;
}

static const char *device_name(device *d) {
    return d->gpu->name;
}

static const char *memory_name(buffer_type *type) {
    return device_name(type->device);
}

static const char *stream_name(stream *s) {
    return device_name(s->device);
}

static stream *open_stream(device *d) {
    static char guid[16] = "pretend";
    stream *s = malloc(sizeof *s);
    if (s) {
        *s = (stream){.guid = guid,
                      .name = SLOT(stream_name),
                      .free = SLOT(free),
                      .compute = SLOT(zero),
                      .device = d};
    }
    return s;
}

static void read_memory(device *d, size_t *free_bytes, size_t *total_bytes) {
    *free_bytes = *total_bytes = d->gpu->bytes;
}

/* Claiming events lets llama.cpp pipeline several cards. */
static void read_properties(device *d, properties *p) {
    *p = (properties){device_name(d),       description(),
                      d->gpu->bytes,        d->gpu->bytes,
                      DEVICE_GPU,           NULL,
                      .asynchronous = true, .has_host_buffers = true,
                      .has_events = true,   .maps_files = true};
}

static buffer_type *own_memory(device *d) {
    return &d->gpu->memory;
}

static buffer_type *host_memory(void) {
    return &pinned;
}

static bool reads(device *d, buffer_type *type) {
    return type == own_memory(d);
}

static bool borrows(device *d, const tensor *t) {
    (void)d;
    int64_t batch = is(t, "MUL_MAT")                       ? t->shape[1]
                    : is(t, "MUL_MAT_ID") || is(t, "ROPE") ? t->shape[2]
                                                           : ggml_nrows(t);
    return !is(t, "GET_ROWS") && batch >= LENDING_BATCH;
}

static size_t count_devices(void) {
    return gpu_count;
}

static device *get_device(void *registry, size_t index) {
    (void)registry;
    return &gpus[index].device;
}

static struct {
    int version;
    slot name, count, device, look_up;
    void *context;
} registry = {API_VERSION, SLOT(description), SLOT(count_devices), SLOT(get_device), NULL, NULL};

static void add_gpu(size_t mib) {
    gpu *g = &gpus[gpu_count];
    snprintf(g->name, sizeof g->name, "CUDA%u", (unsigned)gpu_count++);
    g->bytes = mib << 20;
    g->memory = (buffer_type){.name = SLOT(memory_name),
                              .allocate = SLOT(allocate),
                              .alignment = SLOT(alignment),
                              .bytes = SLOT(tensor_bytes),
                              .device = &g->device};
    g->device = (device){.name = SLOT(device_name),
                         .description = SLOT(description),
                         .memory = SLOT(read_memory),
                         .type = SLOT(one),
                         .properties = SLOT(read_properties),
                         .open = SLOT(open_stream),
                         .buffer_type = SLOT(own_memory),
                         .host_buffer_type = SLOT(host_memory),
                         .supports = SLOT(one),
                         .reads = SLOT(reads),
                         .borrows = SLOT(borrows),
                         .registry = &registry,
                         .gpu = g};
}

void *mmap(void *address, size_t bytes, int protection, int flags, int file, off_t at) {
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): the system call returns an address */
    return (void *)syscall(SYS_mmap, address, bytes, protection, flags & ~MAP_POPULATE, file, at);
}

int posix_madvise(void *address, size_t bytes, int advice) {
    (void)address, (void)bytes, (void)advice;
    return 0;
}

void ggml_backend_buffer_clear(buffer *b, uint8_t value) {
    (void)b, (void)value;
}

void *ggml_backend_init(void) {
    if (gpu_count > 0) { /* llama.cpp may load its back ends more than once */
        return NULL;
    }
    /* BLAS would take the host's products from the GPU, and rule out a pipeline. */
    void *blas = ggml_backend_reg_by_name("BLAS");
    if (blas) {
        ggml_backend_unload(blas);
    }
    char *list = getenv("PRETEND_GPU_MIB");
    while (list && *list && gpu_count < MOST_GPUS) {
        add_gpu(strtoull(list, &list, 10));
        list += *list == ',';
    }
    pinned = *ggml_backend_cpu_buffer_type();
    pinned.name = SLOT(pinned_name);
    pinned.allocate = SLOT(allocate_pinned);
    pinned.device = &gpus[0].device;
    return &registry;
}
