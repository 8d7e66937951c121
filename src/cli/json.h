/* Building JSON. NULL stands for a lack of memory, and spreads to the whole document. */
#ifndef BERTH_CLI_JSON_H
#define BERTH_CLI_JSON_H

#include <jansson.h>
#include <math.h>
#include <stdint.h>

/* A negative number and an empty text are unknown. */
static inline json_t *number_or_null(int64_t value) {
    return value < 0 ? json_null() : json_integer(value);
}

static inline json_t *real_or_null(double value) {
    return isfinite(value) ? json_real(value) : json_null();
}

static inline json_t *truth_or_null(int value) {
    return value < 0 ? json_null() : json_boolean(value);
}

static inline json_t *text_or_null(const char *text) {
    return *text ? json_string(text) : json_null();
}

/* These take what they add, and give up the whole container if it cannot be added. */
static inline json_t *with_item(json_t *array, json_t *item) {
    if (json_array_append_new(array, item) != 0) {
        json_decref(array);
        return NULL;
    }
    return array;
}

static inline json_t *with_field(json_t *object, const char *name, json_t *item) {
    if (json_object_set_new(object, name, item) != 0) {
        json_decref(object);
        return NULL;
    }
    return object;
}

static inline json_t *with_fields(json_t *object, json_t *fields) {
    if (json_object_update_new(object, fields) != 0) {
        json_decref(object);
        return NULL;
    }
    return object;
}

#endif
