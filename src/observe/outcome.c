#include "observe/outcome.h"

#include "base/memory.h"
#include "os/parent.h"

#include <stdio.h>
#include <string.h>

const char *brt_outcome(const brt_fact_prefix *prefix) {
    return brt_fact_or(prefix, "end", "");
}

bool brt_ended_as(const brt_fact_prefix *prefix, const char *outcome) {
    return !strcmp(brt_outcome(prefix), outcome);
}

static const char *activity(const char *stage) {
    static const char *const phrases[][2] = {{"start", "starting"},
                                             {"load", "loading"},
                                             {"initialise", "initialising"},
                                             {"list", "listing devices"},
                                             {"counters", "reading the performance counters"},
                                             {"context", "making a context"},
                                             {"copy", "allocating and copying"},
                                             {"compile", "compiling"},
                                             {"kernel", "running the test kernel"},
                                             {"solver", "running the solver's first kernels"},
                                             {"rocblas", "loading its kernels"},
                                             {"product", "multiplying two matrices"}};
    for (size_t i = 0; i < BRT_LENGTH(phrases); i++) {
        if (!strcmp(stage, phrases[i][0])) {
            return phrases[i][1];
        }
    }
    return "waiting to start";
}

static const char *ending(const brt_fact_prefix *outcome) {
    if (brt_ended_as(outcome, "crashed")) {
        int64_t signal = brt_fact_number(outcome, "signal");
        return signal == BRT_ABORTED ? "aborted" : signal > 0 ? "crashed" : "ended its process";
    }
    if (brt_ended_as(outcome, "timeout")) {
        return "ran out of time";
    }
    if (brt_ended_as(outcome, "skipped")) {
        return "stopped";
    }
    return brt_ended_as(outcome, "failed") ? "failed" : "garbled the probe's reply";
}

void brt_describe_outcome(const brt_fact_prefix *outcome, char *text, size_t bytes) {
    const char *message = brt_fact_or(outcome, "message", NULL);
    const char *detail = message ? message : brt_fact_or(outcome, "output", "");
    detail += strspn(detail, " \n");
    size_t length = strlen(detail);
    while (length > 0 && strchr(" \n.:", detail[length - 1])) {
        length--;
    }
    snprintf(text, bytes, "%s while %s%s%.*s", ending(outcome),
             activity(brt_fact_or(outcome, "stage", "")),
             !length   ? ""
             : message ? ": "
                       : ", after printing: ",
             (int)length, detail);
}
