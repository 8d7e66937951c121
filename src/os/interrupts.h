/* Keeping Ctrl-C and its like from leaving a half-written temporary file. */
#ifndef BERTH_OS_INTERRUPTS_H
#define BERTH_OS_INTERRUPTS_H

/* Call it before writing `path`. A pipe or a device may block for ever, so it holds none then. */
void brt_hold_interrupts(const char *path);

/* A signal that came in between takes its effect now. */
void brt_release_interrupts(void);

#endif
