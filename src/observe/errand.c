#include "observe/errand.h"

#include "observe/child.h"
#include "observe/outcome.h"
#include "observe/timeout.h"
#include "os/clock.h"

#include <errno.h>
#include <string.h>

static berth_status judge(const brt_facts *facts, const char *subject, berth_error *error) {
    const brt_fact_prefix outcome = brt_prefix_at(facts, "errand/");
    if (brt_ended_as(&outcome, "done")) {
        return BERTH_OK;
    }
    if (facts->incomplete) {
        return brt_no_memory(error, "a probe's answer");
    }
    char account[sizeof error->message];
    brt_describe_outcome(&outcome, account, sizeof account);
    for (char *at = account; (at = strchr(at, '\n'));) {
        *at = ' ';
    }
    const berth_status status =
        brt_ended_as(&outcome, "skipped") ? BERTH_MISSING_LIBRARY : BERTH_DEVICE_FAILED;
    return brt_fail(error, status, "%s %s", subject, account);
}

berth_status berth_private_errand(const brt_errand *errand, berth_error *error) {
    double seconds = 0;
    berth_status status = brt_settle_timeout(&seconds, error);
    if (status) {
        return status;
    }
    char program[PATH_MAX];
    if (!brt_find_probe(NULL, program)) {
        return brt_fail(error, BERTH_MISSING_LIBRARY,
                        "%s needs the program berth-probe, which is not installed",
                        errand->subject);
    }
    brt_child child;
    int failure = brt_start_child(&child, program, NULL, errand->file);
    if (failure == ENOMEM) {
        return brt_no_memory(error, "a probe");
    }
    if (failure) {
        return brt_fail(error, BERTH_DEVICE_FAILED, "%s needs %s, which does not start: %s",
                        errand->subject, program, strerror(failure));
    }
    brt_facts facts = {0};
    brt_set_fact(&facts, "errand/", "stage", "start");
    brt_ask_child(&child, errand->command, &facts, "errand/",
                  brt_now_ms() + 1e3 * seconds * errand->timeouts);
    brt_kill_process(&child.process);
    brt_reap_process(&child.process, brt_now_ms() + BRT_EXIT_WAIT_MS);
    status = judge(&facts, errand->subject, error);
    brt_facts_free(&facts);
    return status;
}
