#include "fit/speed/bandwidth.h"

#include "base/memory.h"

#include <ctype.h>
#include <stdbool.h>
#include <string.h>

#define GB INT64_C(1000000000)

/* The makers' figures, in GB a second. The first name to match counts. */
static const struct {
    const char *name;
    int gigabytes;
} cards[] = {
    {"RTX 5090 Laptop", 896},
    {"RTX 5080 Laptop", 896},
    {"RTX 5070 Ti Laptop", 672},
    {"RTX 5070 Laptop", 384},
    {"RTX 5060 Laptop", 384},
    {"RTX 4090 Laptop", 576},
    {"RTX 4080 Laptop", 432},
    {"RTX 4070 Laptop", 256},
    {"RTX 4060 Laptop", 256},
    {"RTX 4050 Laptop", 192},
    {"RTX 3080 Laptop", 448},
    {"RTX 3070 Laptop", 448},
    {"RTX 3060 Laptop", 336},
    {"RTX 5090", 1792},
    {"RTX 5080", 960},
    {"RTX 5070 Ti", 896},
    {"RTX 5070", 672},
    {"RTX 5060", 448},
    {"RTX 4090", 1008},
    {"RTX 4080", 717},
    {"RTX 4070 Ti SUPER", 672},
    {"RTX 4070", 504},
    {"RTX 4060 Ti", 288},
    {"RTX 4060", 272},
    {"RTX 3090 Ti", 1008},
    {"RTX 3090", 936},
    {"RTX 3080 Ti", 912},
    {"RTX 3080", 760},
    {"RTX 3070 Ti", 608},
    {"RTX 3070", 448},
    {"RTX 3060 Ti", 448},
    {"RTX 3060", 360},
    {"RTX 3050", 224},
    {"RTX 2080 Ti", 616},
    {"RTX 2080", 448},
    {"RTX 2070", 448},
    {"RTX 2060", 336},
    {"GTX 1080 Ti", 484},
    {"GTX 1080", 320},
    {"GTX 1070", 256},
    {"GTX 1060", 192},
    {"RTX PRO 6000", 1792},
    {"RTX 6000 Ada", 960},
    {"RTX A6000", 768},
    {"RTX A5000", 768},
    {"RTX A4000", 448},
    {"GB10", 273},
    {"H200", 4800},
    {"H100 NVL", 3900},
    {"H100 PCIe", 2000},
    {"H100", 3350},
    {"A100-SXM4-80GB", 2039},
    {"A100 80GB", 1935},
    {"A100", 1555},
    {"A40", 696},
    {"A10", 600},
    {"A10G", 600},
    {"L40S", 864},
    {"L40", 864},
    {"L4", 300},
    {"V100", 900},
    {"P100", 732},
    {"P40", 347},
    {"T4", 320},
    {"RX 9070", 640},
    {"RX 9060 XT", 320},
    {"RX 7900 XTX", 960},
    {"RX 7900 XT", 800},
    {"RX 7900 GRE", 576},
    {"RX 7800 XT", 624},
    {"RX 7700 XT", 432},
    {"RX 7600", 288},
    {"RX 6950 XT", 576},
    {"RX 6900 XT", 512},
    {"RX 6800", 512},
    {"RX 6700 XT", 384},
    {"RX 6600", 224},
    {"R9700", 640},
    {"W7900", 864},
    {"MI300X", 5300},
    {"MI210", 1638},
    {"MI100", 1229},
    {"MI50", 1024},
    {"8060S", 256},
    {"8050S", 256},
    {"B580", 456},
    {"B570", 380},
    {"B60", 456},
    {"A770", 560},
    {"A750", 512},
    {"A380", 186},
};

static bool has_words(const char *text, const char *words) {
    const char *found = strcasestr(text, words);
    return found && (found == text || !isalnum((unsigned char)found[-1])) &&
           !isalnum((unsigned char)found[strlen(words)]);
}

brt_bandwidth brt_gpu_bandwidth(int64_t given, const char *description,
                                const brt_bandwidth *shared) {
    if (given > 0) {
        return (brt_bandwidth){given, given, "given"};
    }
    bool is_mobile = has_words(description, "Laptop");
    for (size_t i = 0; i < BRT_LENGTH(cards); i++) {
        if (has_words(description, cards[i].name) &&
            is_mobile == has_words(cards[i].name, "Laptop")) {
            return (brt_bandwidth){cards[i].gigabytes * GB, cards[i].gigabytes * GB, "published"};
        }
    }
    return shared ? *shared : (brt_bandwidth){250 * GB, 1000 * GB, "assumed"};
}

/* Two channels of DDR4 at the least, and of DDR5 at the most. */
brt_bandwidth brt_host_bandwidth(int64_t given) {
    return given > 0 ? (brt_bandwidth){given, given, "given"}
                     : (brt_bandwidth){35 * GB, 80 * GB, "assumed"};
}
