/* What the build compresses comes back whole. */
#include "support/support.h"

#include "base/memory.h"
#include "device/inflate.h"

#include <string.h>

extern const char test_compressed[];

static void a_text_of_several_steps_is_restored(void **state) {
    (void)state;
    char *text = brt_inflate_text(test_compressed);
    assert_int_equal(strspn(text, "ab"), 3000000);
    brt_free(text);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_text_of_several_steps_is_restored)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
