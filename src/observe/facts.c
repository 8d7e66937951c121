#include "observe/facts.h"

#include "base/memory.h"
#include "observe/text.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static bool join_key(char key[BRT_KEY_BYTES], const char *prefix, const char *name) {
    if (strlen(prefix) + strlen(name) >= BRT_KEY_BYTES) {
        return false;
    }
    stpcpy(stpcpy(key, prefix), name);
    return true;
}

static int first_not_before(const brt_facts *facts, const char *key) {
    int low = 0;
    int high = facts->count;
    while (low < high) {
        int middle = (low + high) / 2;
        if (strcmp(facts->entries[middle], key) < 0) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low;
}

static void remove_entry(brt_facts *facts, int at) {
    brt_free(facts->entries[at]);
    facts->count--;
    memmove(facts->entries + at, facts->entries + at + 1,
            (size_t)(facts->count - at) * sizeof(char *));
}

static bool make_room(brt_facts *facts) {
    if (facts->count < facts->capacity) {
        return true;
    }
    int capacity = facts->capacity ? 2 * facts->capacity : 256;
    char **entries = capacity <= BRT_MOST_FACTS
                         ? brt_reallocate(facts->entries, capacity, sizeof(char *))
                         : NULL;
    if (entries) {
        facts->entries = entries;
        facts->capacity = capacity;
    }
    return entries != NULL;
}

void brt_set_fact(brt_facts *facts, const char *prefix, const char *name, const char *value) {
    char key[BRT_KEY_BYTES];
    if (!join_key(key, prefix, name)) {
        return;
    }
    brt_copy_line(key, sizeof key, key);
    int at = first_not_before(facts, key);
    bool present = at < facts->count && !strcmp(facts->entries[at], key);
    if (!value) {
        if (present) {
            remove_entry(facts, at);
        }
        return;
    }

    size_t key_bytes = strlen(key) + 1;
    size_t length = strnlen(value, BRT_VALUE_BYTES - 1);
    char *entry = present || make_room(facts) ? brt_allocate(1, key_bytes + length + 1) : NULL;
    if (!entry) {
        facts->incomplete = true;
        return;
    }
    memcpy(entry, key, key_bytes);
    memcpy(entry + key_bytes, value, length);
    brt_make_printable(entry + key_bytes, length);
    if (present) {
        brt_free(facts->entries[at]);
    } else {
        memmove(facts->entries + at + 1, facts->entries + at,
                (size_t)(facts->count++ - at) * sizeof(char *));
    }
    facts->entries[at] = entry;
}

void brt_set_number(brt_facts *facts, const char *prefix, const char *name, int64_t value) {
    char digits[24];
    snprintf(digits, sizeof digits, "%" PRId64, value);
    brt_set_fact(facts, prefix, name, digits);
}

void brt_forget_facts(brt_facts *facts, const char *prefix) {
    int at = first_not_before(facts, prefix);
    while (at < facts->count && brt_after(facts->entries[at], prefix)) {
        remove_entry(facts, at);
    }
}

void brt_facts_free(brt_facts *facts) {
    for (int i = 0; i < facts->count; i++) {
        brt_free(facts->entries[i]);
    }
    brt_free(facts->entries);
    *facts = (brt_facts){0};
}

const char *brt_entry_value(const char *entry) {
    return entry + strlen(entry) + 1;
}

brt_fact_prefix brt_prefix_at(const brt_facts *facts, const char *format, ...) {
    brt_fact_prefix prefix = {.facts = facts};
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(prefix.text, sizeof prefix.text, format, arguments);
    va_end(arguments);
    return prefix;
}

brt_fact_prefix brt_inner_prefix(const brt_fact_prefix *outer, const char *name) {
    return outer->facts ? brt_prefix_at(outer->facts, "%s%s/", outer->text, name) : *outer;
}

bool brt_prefix_exists(const brt_fact_prefix *prefix) {
    if (!prefix->facts) {
        return false;
    }
    int at = first_not_before(prefix->facts, prefix->text);
    return at < prefix->facts->count && brt_after(prefix->facts->entries[at], prefix->text);
}

bool brt_next_prefix(const brt_facts *facts, const char *parent, brt_fact_prefix *prefix) {
    /* DEL sorts after every printable character, so this key follows the whole of `prefix`. */
    char past[BRT_KEY_BYTES];
    join_key(past, prefix->facts ? prefix->text : parent, prefix->facts ? "\x7f" : "");
    for (int at = first_not_before(facts, past); at < facts->count; at++) {
        const char *key = facts->entries[at];
        const char *rest = brt_after(key, parent);
        if (!rest) {
            break;
        }
        const char *slash = strchr(rest, '/');
        if (slash && (size_t)(slash - key) + 1 < sizeof prefix->text) {
            *prefix = brt_prefix_at(facts, "%.*s", (int)(slash - key) + 1, key);
            return true;
        }
    }
    return false;
}

const char *brt_fact(const brt_fact_prefix *prefix, const char *name) {
    char key[BRT_KEY_BYTES];
    const brt_facts *facts = prefix->facts;
    if (!facts || !join_key(key, prefix->text, name)) {
        return NULL;
    }
    int at = first_not_before(facts, key);
    return at < facts->count && !strcmp(facts->entries[at], key)
               ? brt_entry_value(facts->entries[at])
               : NULL;
}

const char *brt_fact_or(const brt_fact_prefix *prefix, const char *name, const char *otherwise) {
    const char *value = brt_fact(prefix, name);
    return value && *value ? value : otherwise;
}

bool brt_fact_is(const brt_fact_prefix *prefix, const char *name, const char *value) {
    const char *known = brt_fact(prefix, name);
    return known && !strcmp(known, value);
}

int64_t brt_fact_number(const brt_fact_prefix *prefix, const char *name) {
    return brt_parse_number(brt_fact(prefix, name));
}

int64_t brt_fact_field(const brt_fact_prefix *prefix, const char *name, const char *key) {
    return brt_parse_number(brt_find_field(brt_fact(prefix, name), key));
}
