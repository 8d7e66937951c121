/* Berth proposes a plan, and llama-server checks it. */
#ifndef BERTH_FIT_CHECK_CHECK_H
#define BERTH_FIT_CHECK_CHECK_H

#include "fit/check/server.h"
#include "fit/plan/planner.h"

/* Plans, has the server project the plan, corrects the request's figures by the difference, and
 * plans again. The outcome is the best that passed, or else the nearest miss, with the server's
 * figures. `corrections` has one for each GPU and the host, and must last as long as the request.
 *
 * If the server fails, `*refusal` says how, the result is still BERTH_OK, and the outcome is empty.
 */
berth_status brt_check_plans(brt_server *server, brt_request *request, brt_correction corrections[],
                             brt_outcome *outcome, berth_error *refusal, berth_error *error);

#endif
