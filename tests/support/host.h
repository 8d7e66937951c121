#ifndef BERTH_TESTS_HOST_H
#define BERTH_TESTS_HOST_H

/* Runs a command in Linux's shell, also from under Wine. Returns the exit status, or 128 plus the
 * signal. */
int run_on_host(const char *command);

#endif
