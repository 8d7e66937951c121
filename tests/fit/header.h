/* Writes GGUF headers, good and bad, one at a time. Keys and tensors may come in any order. */
#ifndef BERTH_TESTS_FIT_HEADER_H
#define BERTH_TESTS_FIT_HEADER_H

#include "support/support.h"

enum { U8, I8, U16, I16, U32, I32, F32, BOOLEAN, STRING, ARRAY, U64, I64, F64 };
enum { TENSOR_F32 = 0, TENSOR_F16 = 1, TENSOR_Q4_0 = 2, TENSOR_Q6_K = 14 };

/* Where the fixed fields of a header are. */
enum { AT_VERSION = 4, AT_TENSOR_COUNT = 8, AT_KEY_COUNT = 16, AT_FIRST_KEY = 24 };

void start_header(void);

/* A key whose value the next two then write. */
void start_key(const char *name, int type);
void put_value(uint64_t value, int bytes);
void put_string(const char *text);

void put_integer(const char *name, uint32_t value);
void put_text(const char *name, const char *text);

/* `shape` ends with 0. */
void put_tensor(const char *name, int type, const int64_t *shape);
#define TENSOR(name, type, ...) put_tensor(name, type, (const int64_t[]){__VA_ARGS__, 0})

/* Makes the next model lack the key or tensor of this name. */
void omit(const char *name);

/* Returns the scratch file's path. Its weights are a hole. */
const char *save_header(const char *name);

/* Of the last one saved, without the padding before the weights. */
int64_t header_bytes(void);

void patch_file(const char *path, int64_t at, uint64_t value, int bytes);

#endif
