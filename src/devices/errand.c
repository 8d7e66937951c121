#include "devices/errand.h"

#include "assess/steps.h"
#include "base/clock.h"
#include "devices/machine.h"
#include "observe/supervisor.h"

#include <string.h>

static void converse(brt_child *child, const char *command, double deadline_ms, brt_facts *facts) {
    brt_set_fact(facts, "errand/", "stage", "start");
    brt_tell_child(child, command);
    while (!brt_hear_child(child, facts, "errand/")) {
        if (brt_now_ms() >= deadline_ms) {
            brt_cut_off_child(child, facts, "errand/", "timeout");
            break;
        }
        struct pollfd descriptors[2];
        brt_child_descriptors(child, descriptors);
        brt_poll_until(descriptors, 2, deadline_ms);
    }
    brt_kill_child(child);
    brt_reap_child(child, brt_now_ms() + BRT_EXIT_WAIT_MS);
}

static berth_status judge(const brt_facts *facts, const char *subject, berth_error *error) {
    const brt_scope outcome = brt_scope_at(facts, "errand/");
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
    if (failure) {
        return brt_fail(error, BERTH_DEVICE_FAILED, "%s needs %s, which does not start: %s",
                        errand->subject, program, strerror(failure));
    }
    brt_facts facts = {0};
    converse(&child, errand->command, brt_now_ms() + 1e3 * seconds * errand->timeouts, &facts);
    status = judge(&facts, errand->subject, error);
    brt_facts_free(&facts);
    return status;
}
