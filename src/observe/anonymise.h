/* Taking people's names out of the free text that goes into a bug report. */
#ifndef BERTH_OBSERVE_ANONYMISE_H
#define BERTH_OBSERVE_ANONYMISE_H

#include <stddef.h>

/* Copies what fits of `text`. In every path, only the names that systems and vendors give stay, and
 * each run of others becomes "...". The host's name becomes $HOSTNAME. */
void brt_anonymise(char *copy, size_t bytes, const char *text);

#endif
