/* Discovery inside the test's own process. The probes load the stand-ins, but the files are this
 * machine's, so a test finds its card by its UUID. Nothing here asserts, so any thread may call it.
 */
#ifndef BERTH_TESTS_DEVICES_IN_PROCESS_H
#define BERTH_TESTS_DEVICES_IN_PROCESS_H

#include "devices/fake_machine.h"

enum { BUS = 0xfe };

extern const berth_discovery_options through_cuda;

/* The card on BUS. Its size is 0 if it is not there. */
berth_device card_of(const berth_machine *machine);

/* Whether a discovery and a refresh give the card this verdict, and 15 GiB free. */
bool finds_the_card(berth_verdict verdict);

int count_entries(const char *folder);
bool has_no_child(void);

#endif
