/* Raw facts: text under keys that read like paths, such as "pci/0000:03:00.0/vendor".
 *
 * Observing writes them, assessing reads them, and a capture is the same map in a file. Keys and
 * values hold only printable ASCII; a value may also hold newlines and tabs. */
#ifndef BERTH_OBSERVE_FACTS_H
#define BERTH_OBSERVE_FACTS_H

#include "base/error.h"

#include <berth/devices.h>

#include <stdbool.h>
#include <stdint.h>

enum { BRT_MOST_FACTS = 32768, BRT_KEY_BYTES = 128, BRT_VALUE_BYTES = 16384 };

/* The most devices that one source may list, and that a machine may have. */
enum { BRT_MOST_DEVICES = 512 };

typedef struct {
    char **entries; /* sorted; each is a key, a zero and a value */
    int count;
    int capacity;
    bool incomplete; /* a fact was lost for lack of memory or of room */
} brt_facts;

/* The facts whose keys start with `text`. A zeroed one has none. */
typedef struct {
    const brt_facts *facts;
    char text[56];
} brt_fact_prefix;

/* Sets the fact `prefix` + `name`; a NULL value makes it unknown. */
void brt_set_fact(brt_facts *facts, const char *prefix, const char *name, const char *value);
void brt_set_number(brt_facts *facts, const char *prefix, const char *name, int64_t value);

void brt_forget_facts(brt_facts *facts, const char *prefix);
void brt_facts_free(brt_facts *facts);

const char *brt_entry_value(const char *entry);

brt_fact_prefix brt_prefix_at(const brt_facts *facts, const char *format, ...) BRT_PRINTF(2);
brt_fact_prefix brt_inner_prefix(const brt_fact_prefix *outer, const char *name);
bool brt_prefix_exists(const brt_fact_prefix *prefix);

/* Steps a zeroed `prefix` through the prefixes directly under `parent`, such as "pci/". */
bool brt_next_prefix(const brt_facts *facts, const char *parent, brt_fact_prefix *prefix);

/* NULL if unknown. It lasts until that fact is set again. */
const char *brt_fact(const brt_fact_prefix *prefix, const char *name);
const char *brt_fact_or(const brt_fact_prefix *prefix, const char *name, const char *otherwise);
bool brt_fact_is(const brt_fact_prefix *prefix, const char *name, const char *value);
int64_t brt_fact_number(const brt_fact_prefix *prefix, const char *name);

/* The number on the line of a fact that starts with `key`. */
int64_t brt_fact_field(const brt_fact_prefix *prefix, const char *name, const char *key);

#endif
