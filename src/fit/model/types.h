/* The element types of GGUF tensors and of llama.cpp's caches. */
#ifndef BERTH_FIT_MODEL_TYPES_H
#define BERTH_FIT_MODEL_TYPES_H

#include <stdint.h>

/* No one buffer counts for more, so that sums over a whole graph cannot overflow. */
#define BRT_LARGEST_BUFFER (INT64_C(1) << 44)

typedef struct {
    const char *name;
    int block; /* elements that are stored together */
    int block_bytes;
} brt_tensor_type;

uint32_t brt_type_number(const brt_tensor_type *type);

/* NULL where there is no such type. */
const brt_tensor_type *brt_type_numbered(uint32_t number);
const brt_tensor_type *brt_type_named(const char *name);

/* a x b, neither negative, or BRT_LARGEST_BUFFER if that is less. */
static inline int64_t brt_product(int64_t a, int64_t b) {
    int64_t product;
    return __builtin_mul_overflow(a, b, &product) || product > BRT_LARGEST_BUFFER
               ? BRT_LARGEST_BUFFER
               : product;
}

static inline int64_t brt_type_bytes(const brt_tensor_type *type, int64_t elements) {
    return brt_product(elements / type->block, type->block_bytes);
}

/* What a GPU adds after the last row of a tensor whose rows have this many elements. */
int64_t brt_type_padding(const brt_tensor_type *type, int64_t row);

#endif
