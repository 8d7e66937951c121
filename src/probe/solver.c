/* The solver's self-test, in a program that has the solver. */
#include "probe/probe.h"

#include "observe/child.h"
#include "observe/errand.h"

static void run_self_test(const char *request) {
    char answer[BRT_LINE_BYTES] = "";
    brt_solver_service *service = brt_offered_solver();
    brt_be_own_probe(); /* hiprtc runs in a child of this one */
    if (!service || !service(request, brt_stage, answer)) {
        brt_give_up("skipped", "this berth-probe lacks the solver of that release");
    }
    brt_say("answer", "%s", answer);
}

const brt_source brt_solver_source = {.name = "solver", .read = run_self_test};
