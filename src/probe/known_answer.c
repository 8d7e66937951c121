/* The input of the checked kernel, and the right answers. */
#include "probe/probe.h"

#include "base/memory.h"

brt_test_data brt_test_input(void) {
    brt_test_data data;
    for (uint32_t i = 0; i < BRT_LENGTH(data.values); i++) {
        data.values[i] = (i + 1) * 2654435761U;
    }
    return data;
}

static void require_values(const brt_test_data *data, bool computed) {
    brt_test_data input = brt_test_input();
    for (uint32_t i = 0; i < BRT_LENGTH(input.values); i++) {
        uint32_t right = computed ? 3 * input.values[i] + i : input.values[i];
        if (data->values[i] != right) {
            brt_say_number("wrong_at", i);
            brt_give_up("failed", "%s gave %u for %u at element %u",
                        computed ? "the kernel" : "a copy there and back", data->values[i], right,
                        i);
        }
    }
}

void brt_require_copy(const brt_test_data *data) {
    require_values(data, false);
}

void brt_require_result(const brt_test_data *data) {
    require_values(data, true);
}
