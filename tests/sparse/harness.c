#include "sparse/harness.h"

#include <berth/devices.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { EXIT_SKIPPED = 77 };

berth_error error;
const char *suite_device;

bool on_cpu(void) {
    return strcmp(suite_device, "cpu") == 0;
}

berth_statistics statistics(const berth_solver *solver) {
    berth_statistics result = {.size = sizeof result};
    OK(berth_read_statistics(solver, &result, &error));
    return result;
}

int main(int argc, char **argv) {
    berth_probe_main(argc, argv);
    suite_device = argc > 1 ? argv[1] : "cpu";
    /* A driver's context lasts while any solver does, which spares each test its start. */
    berth_solver *anchor = NULL;
    const berth_status status =
        berth_analyse(&(berth_matrix){.layout = BERTH_TRIPLETS}, OPTIONS(), &anchor, &error);
    /* The CPU and PoCL are on every machine that is set up for the tests. */
    if (strcmp(suite_device, "cuda") == 0 &&
        (status == BERTH_NO_DEVICE || status == BERTH_MISSING_LIBRARY)) {
        printf("skipped: %s\n", error.message);
        return EXIT_SKIPPED;
    }
    int failed = run_suite(argc > 2);
    berth_solver_free(anchor);
    return failed ? EXIT_FAILURE : EXIT_SUCCESS;
}
