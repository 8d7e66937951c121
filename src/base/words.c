#include "base/words.h"

#include <stdio.h>
#include <string.h>

const char *brt_after(const char *text, const char *prefix) {
    size_t length = strlen(prefix);
    return text && !strncmp(text, prefix, length) ? text + length : NULL;
}

bool brt_next_item(const char **list, const char *separators, char *item, size_t bytes) {
    if (!*list) {
        return false;
    }
    size_t length = strcspn(*list, separators);
    snprintf(item, bytes, "%.*s", (int)length, *list);
    *list = (*list)[length] ? *list + length + 1 : NULL;
    return true;
}

bool brt_lists(const char *list, const char *word) {
    size_t length = strcspn(word, " ");
    for (const char *found = list;
         found && length && !word[length] && (found = strstr(found, word)); found++) {
        if ((found == list || found[-1] == ' ') && (found[length] == ' ' || !found[length])) {
            return true;
        }
    }
    return false;
}
