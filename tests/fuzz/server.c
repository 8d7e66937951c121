/* The input is what llama-server prints. */
#include "fit/check/report.h"
#include "observe/text.h"

#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t bytes) {
    static const brt_budgets budgets = {.gpus = {{.name = "CUDA0"}, {.name = "CUDA1"}},
                                        .gpu_count = 2};
    brt_server_report report = {.budgets = &budgets};
    for (const uint8_t *end = data + bytes; data < end && !report.is_complete;) {
        const uint8_t *stop = memchr(data, '\n', (size_t)(end - data));
        const size_t length = (size_t)((stop ? stop : end) - data);
        char *line = memcpy(malloc(length + 1), data, length);
        brt_make_printable(line, length);
        brt_read_server_line(&report, line);
        free(line);
        data += length + (stop != NULL);
    }
    for (int k = 0; k < 2 * (BRT_MOST_GPUS + 1); k++) {
        const brt_bytes sum = report.tables[k % 2][k / 2];
        if (sum.model < 0 || sum.context < 0 || sum.compute < 0 || report.projector < 0) {
            abort();
        }
    }
    return 0;
}
