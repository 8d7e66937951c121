/* The little languages of system files. Nothing here depends on the locale. */
#ifndef BERTH_OBSERVE_TEXT_H
#define BERTH_OBSERVE_TEXT_H

#include "base/words.h"

#include <stdint.h>

/* A decimal or 0x number, perhaps in kB, KiB or MiB, alone on the first line of `text`, which may
 * be NULL. Anything else is unknown, as is 2^56 or more, so that sums of sizes cannot overflow. */
int64_t brt_parse_number(const char *text);

/* A positive number such as "15" or "0.5". */
bool brt_parse_seconds(const char *text, double *seconds);

/* The value on the line "key value", "key: value" or "key=value"; NULL if there is none. */
const char *brt_find_field(const char *text, const char *key);

/* Reads a version such as "6.2.11-generic"; absent parts are 0. Returns where it stopped, or NULL
 * if `text` starts with no digit. */
const char *brt_parse_version(const char *text, int parts[3]);

/* An address as one number, domain << 16 | bus << 8 | slot << 3 | function, or unknown. */
int64_t brt_parse_pci(const char *text);
enum { BRT_PCI_BYTES = 20 };
void brt_format_pci(char text[BRT_PCI_BYTES], int64_t address);

/* Ends `text` after `length` bytes, with '?' for all but printable ASCII, newlines and tabs. */
void brt_make_printable(char *text, size_t length);

/* Copies what fits of the first line as printable ASCII. `text` may be NULL, or `line` itself. */
void brt_copy_line(char *line, size_t bytes, const char *text);

#endif
