/* Weightless models for the tests. Their matrices are q4_0, and the head is q6_K. */
#ifndef BERTH_TESTS_FIT_MODELS_H
#define BERTH_TESTS_FIT_MODELS_H

#include "fit/header.h"

#include <stdbool.h>

#define FAKE_SERVER SOURCE_DIR "/tests/fit/llama-server"

typedef struct {
    const char *architecture;
    int layers, width, heads, kv_heads, hidden, vocabulary, context;
    int experts, experts_used;
    int window;
    bool tied;
} shape;

extern const shape llama2_7b, llama3_8b, llama3_70b, mixtral, tiny;

/* The parts of a header, for tests that add to it or split it. */
void put_model_keys(shape model);
void put_outer_tensors(shape model);
void put_blocks(shape model, int first, int end);

/* Starts a header that has them all. */
void put_model(shape model);

/* Each returns a new scratch file. */
const char *write_model(shape model);
const char *write_projector(void);

#endif
