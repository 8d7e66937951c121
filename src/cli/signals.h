/* Keeping Ctrl-C and its like from leaving a half-written temporary file. */
#ifndef BERTH_CLI_SIGNALS_H
#define BERTH_CLI_SIGNALS_H

/* Call it before writing `path`. A pipe or a device may block for ever, so it holds none then. */
void cli_hold_signals(const char *path);

/* A signal that came in between takes its effect now. */
void cli_release_signals(void);

#endif
