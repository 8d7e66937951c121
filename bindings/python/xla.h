/* The part of XLA's foreign function interface that berth.jax uses, so that it builds with no JAX.
 * Each struct starts with its size and its extensions, and may go on beyond what is declared. */
#ifndef BERTH_PYTHON_XLA_H
#define BERTH_PYTHON_XLA_H

#include <stddef.h>
#include <stdint.h>

typedef struct xla_extension {
    size_t size;
    int type;
    struct xla_extension *next;
} xla_extension;

#define XLA_HEAD \
    size_t size; \
    xla_extension *extensions

/* The version that these declarations are of. */
enum { XLA_MAJOR = 0, XLA_MINOR = 3 };
enum { XLA_METADATA = 1 };
enum { XLA_INVALID_ARGUMENT = 3, XLA_RESOURCE_EXHAUSTED = 8 };
enum { XLA_F32 = 11, XLA_F64 = 12, XLA_C64 = 15, XLA_C128 = 18 };

typedef struct {
    XLA_HEAD;
    int major;
    int minor;
} xla_version;

typedef struct {
    size_t size;
    xla_version version;
    uint32_t traits;
} xla_metadata;

typedef struct {
    xla_extension base;
    xla_metadata *metadata;
} xla_metadata_extension;

typedef struct {
    XLA_HEAD;
    const char *message;
    int code;
} xla_error_request;

typedef struct {
    XLA_HEAD;
    void *context;
    void *stream;
} xla_stream_request;

/* A function returns an error, or NULL. */
typedef struct {
    XLA_HEAD;
    xla_version version;
    const void *internal;
    void *(*create_error)(xla_error_request *request);
    void (*unused[3])(void);
    void *(*get_stream)(xla_stream_request *request);
} xla_api;

typedef struct {
    XLA_HEAD;
    int type;
    char *data;
    int64_t rank;
    const int64_t *dimensions;
} xla_buffer;

typedef struct {
    XLA_HEAD;
    int64_t count;
    const int *kinds;
    xla_buffer **items;
} xla_buffers;

typedef struct {
    int type;
    size_t count;
    const void *data;
} xla_array;

/* In the order of their names. */
typedef struct {
    XLA_HEAD;
    int64_t count;
    const int *kinds;
    const void *names;
    xla_array **items;
} xla_attributes;

typedef struct {
    XLA_HEAD;
    const xla_api *api;
    void *context;
    int stage;
    xla_buffers operands;
    xla_buffers results;
    xla_attributes attributes;
} xla_frame;

#endif
