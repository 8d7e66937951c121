#include "observe/errand.h"

#include "base/words.h"
#include "observe/child.h"
#include "observe/outcome.h"
#include "observe/timeout.h"
#include "os/clock.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

static brt_solver_service *solver;

void berth_private_offer_solver(brt_solver_service *service) {
    solver = service;
}

brt_solver_service *brt_offered_solver(void) {
    return solver;
}

static void await_answer(brt_child *child, brt_facts *facts, double timeout_ms, int timeouts) {
    const brt_fact_prefix outcome = brt_prefix_at(facts, "errand/");
    const double start_ms = brt_now_ms();
    do {
        const bool is_starting = brt_lists("start load", brt_fact_or(&outcome, "stage", "start"));
        const double deadline_ms = start_ms + timeout_ms * (is_starting ? 1 : timeouts);
        if (brt_now_ms() >= deadline_ms) {
            brt_cut_off_child(child, facts, "errand/", "timeout");
            return;
        }
        brt_await_processes(&child->process, 1, deadline_ms);
    } while (!brt_hear_child(child, facts, "errand/"));
}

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
    brt_tell_child(&child, errand->command);
    await_answer(&child, &facts, 1e3 * seconds, errand->timeouts);
    brt_kill_process(&child.process);
    brt_reap_process(&child.process, brt_now_ms() + BRT_EXIT_WAIT_MS);
    status = judge(&facts, errand->subject, error);
    if (errand->answer) {
        const brt_fact_prefix outcome = brt_prefix_at(&facts, "errand/");
        snprintf(errand->answer, BRT_LINE_BYTES, "%s", brt_fact_or(&outcome, "answer", ""));
    }
    brt_facts_free(&facts);
    return status;
}
