/* The header of a GGUF file: its keys and its table of tensors. The weights are never read.
 * Every name and text holds printable ASCII only; other bytes have become '?'. */
#ifndef BERTH_FIT_MODEL_GGUF_H
#define BERTH_FIT_MODEL_GGUF_H

#include "base/list.h"
#include "fit/model/source.h"
#include "fit/model/types.h"

#include <berth/berth.h>

#include <stdbool.h>
#include <stdio.h>

/* The limits that the manual states. Those on tensors count all parts of a split model. */
enum {
    BRT_MOST_HEADER_MIB = 256,
    BRT_MOST_KEYS = 8192,
    BRT_MOST_TENSORS = 65536,
    BRT_MOST_LAYERS = 512,
    BRT_MOST_PARTS = 4096,
    BRT_TENSOR_NAME_BYTES = 64,
};

enum { BRT_DEFAULT_ALIGNMENT = 32 };

typedef enum { BRT_KEY_INTEGER, BRT_KEY_REAL, BRT_KEY_TEXT, BRT_KEY_ARRAY } brt_key_kind;

typedef struct {
    char name[128]; /* the start of it, like text */
    char text[64];
    brt_key_kind kind;
    int64_t integer; /* booleans too; for an array, its length */
    double real;
    int64_t *items; /* of an integer array that is short enough to be one for each layer */
} brt_key;

typedef struct {
    char name[BRT_TENSOR_NAME_BYTES];
    const brt_tensor_type *type;
    int64_t shape[4];
    int64_t bytes;
} brt_tensor;

typedef struct {
    brt_key *keys;
    int key_count;
    brt_tensor *tensors;
    int tensor_count;
    int64_t tensor_bytes;
    int64_t absent_bytes; /* of weights that lie past the end of the file */
    brt_list sizing_keys; /* as the file has them: all that a stand-in needs */
    int sizing_key_count;
} brt_gguf;

/* Reads one file. `gguf` starts zeroed and needs brt_gguf_free even after a failure. Reading into
 * it again adds the tensors of another part, whose keys are left out. */
berth_status brt_gguf_read(const char *path, brt_opener *remote, brt_gguf *gguf,
                           berth_error *error);

/* Reads a file and, if it is the first part of a split model, the other parts beside it. */
berth_status brt_gguf_read_parts(const char *path, brt_opener *remote, brt_gguf *gguf,
                                 berth_error *error);

/* Writes the header of one file that llama.cpp sizes like the original, but opens ten times as
 * fast, since it has no vocabulary. Returns that file's length; the rest of it may be a hole. */
int64_t brt_gguf_write_stand_in(const brt_gguf *gguf, int tensor_count, FILE *stream);

void brt_gguf_free(brt_gguf *gguf);

/* NULL where absent. */
const brt_key *brt_gguf_key(const brt_gguf *gguf, const char *name);
const brt_tensor *brt_gguf_tensor(const brt_gguf *gguf, const char *name);

/* `otherwise` unless the key holds one integer. */
int64_t brt_gguf_integer(const brt_gguf *gguf, const char *name, int64_t otherwise);

#endif
