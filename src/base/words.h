/* Prefixes and lists in text. */
#ifndef BERTH_BASE_WORDS_H
#define BERTH_BASE_WORDS_H

#include <stdbool.h>
#include <stddef.h>

/* What follows `prefix` in `text`, or NULL if it does not start so. */
const char *brt_after(const char *text, const char *prefix);

/* Copies the item at `*list` and steps past its separator. False once the list is used up. */
bool brt_next_item(const char **list, const char *separators, char *item, size_t bytes);

/* Whether `word` is in `list`, which may be NULL, and has spaces between its words. */
bool brt_lists(const char *list, const char *word);

#endif
