/* What llama-server prints before it loads any weights. */
#ifndef BERTH_FIT_CHECK_REPORT_H
#define BERTH_FIT_CHECK_REPORT_H

#include "fit/plan/budgets.h"

/* Starts zeroed, but for `budgets`. */
typedef struct {
    const brt_budgets *budgets;
    /* The target's and the drafter's, in whole MiB rounded down. */
    brt_bytes tables[2][BRT_MOST_GPUS + 1];
    int table_count;
    unsigned listed;   /* a bit for each device in the first table */
    int64_t projector; /* 0 if it does not say */
    bool is_complete;
    bool lacks_device;
    char stranger[24];  /* a GPU in a table that is not in the budgets */
    char first_gpu[24]; /* in a list of devices */
    bool lists_devices;
    char complaint[200]; /* its first error, or else its last line */
    bool has_error;
} brt_server_report;

/* Takes one line of printable text. */
void brt_read_server_line(brt_server_report *report, const char *line);

#endif
