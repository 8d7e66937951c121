#include "observe/text.h"

#include <berth/devices.h>

#include <stdio.h>
#include <string.h>

static int digit_value(char character) {
    int lower = character | 0x20;
    if (character >= '0' && character <= '9') {
        return character - '0';
    }
    return lower >= 'a' && lower <= 'f' ? lower - 'a' + 10 : 16;
}

/* Steps over a run of digits. Unknown if there is none, or if its value reaches `limit`. */
static int64_t take_digits(const char **text, int base, int64_t limit) {
    const char *start = *text;
    int64_t value = 0;
    for (; digit_value(**text) < base; ++*text) {
        value = value < limit ? value * base + digit_value(**text) : limit;
    }
    return *text > start && value < limit ? value : BERTH_UNKNOWN;
}

int64_t brt_parse_number(const char *text) {
    const int64_t limit = INT64_C(1) << 56;
    if (!text) {
        return BERTH_UNKNOWN;
    }
    text += strspn(text, " \t");
    const char *hex = brt_after(text, "0x");
    text = hex ? hex : text;
    int64_t value = take_digits(&text, hex ? 16 : 10, limit);
    text += strspn(text, " \t");
    const int shift = brt_after(text, "kB") || brt_after(text, "KiB") ? 10
                      : brt_after(text, "MiB")                        ? 20
                                                                      : 0;
    if (value >= 0 && shift && value < limit >> shift) {
        value <<= shift;
        text = strchr(text, 'B') + 1;
        text += strspn(text, " \t");
    }
    return *text == '\0' || *text == '\n' ? value : BERTH_UNKNOWN;
}

bool brt_parse_seconds(const char *text, double *seconds) {
    *seconds = *text == '.' ? 0 : (double)take_digits(&text, 10, INT32_MAX);
    if (*text == '.' && *seconds >= 0) {
        double place = 1;
        while (digit_value(*++text) < 10) {
            place /= 10;
            *seconds += place * digit_value(*text);
        }
    }
    return *seconds > 0 && !*text;
}

const char *brt_find_field(const char *text, const char *key) {
    for (const char *at = text; at && (at = strstr(at, key)); at++) {
        const char *rest = at + strlen(key);
        if ((at == text || at[-1] == '\n') && *rest && strchr(":= \t", *rest)) {
            return rest + 1 + strspn(rest + 1, " \t");
        }
    }
    return NULL;
}

const char *brt_parse_version(const char *text, int parts[3]) {
    parts[0] = parts[1] = parts[2] = 0;
    for (int i = 0; i < 3 && text; i++) {
        int64_t part = take_digits(&text, 10, 1000000);
        if (part < 0) {
            return NULL;
        }
        parts[i] = (int)part;
        if (i == 2 || text[0] != '.' || digit_value(text[1]) >= 10) {
            break;
        }
        text++;
    }
    return text;
}

int64_t brt_parse_pci(const char *text) {
    static const struct {
        int bits;
        const char *followers;
    } fields[] = {{32, ":"}, {8, ":"}, {5, "."}, {3, "/\n"}};
    int64_t address = 0;
    for (int i = 0; i < 4 && text; i++, text++) {
        int64_t value = take_digits(&text, 16, INT64_C(1) << fields[i].bits);
        if (value < 0 || (*text ? !strchr(fields[i].followers, *text) : i < 3)) {
            return BERTH_UNKNOWN;
        }
        address = address << fields[i].bits | value;
    }
    return text ? address : BERTH_UNKNOWN;
}

void brt_format_pci(char text[BRT_PCI_BYTES], int64_t address) {
    snprintf(text, BRT_PCI_BYTES, "%04x:%02x:%02x.%x", (unsigned)(address >> 16),
             (unsigned)(address >> 8 & 255), (unsigned)(address >> 3 & 31),
             (unsigned)(address & 7));
}

void brt_make_printable(char *text, size_t length) {
    for (size_t i = 0; i < length; i++) {
        unsigned char byte = (unsigned char)text[i];
        bool kept = (byte >= ' ' && byte <= '~') | (byte == '\n') | (byte == '\t');
        text[i] = (char)(kept ? byte : '?');
    }
    text[length] = '\0';
}

void brt_copy_line(char *line, size_t bytes, const char *text) {
    size_t length = 0;
    for (; text && length + 1 < bytes && text[length] && text[length] != '\n'; length++) {
        line[length] = (char)(text[length] == '\t' ? ' ' : text[length]);
    }
    brt_make_printable(line, length);
}
