/* How the library and a berth-probe child talk.
 *
 * The library sends lines "SOURCE VERB [ARGUMENTS]". The child answers each with lines "NAME TEXT",
 * which become facts, and last "end OUTCOME". It sends "stage NAME" before each step that may not
 * come back. An outcome is done, failed (with call, code or message), skipped or crashed (with
 * signal); the library adds timeout and garbled. */
#ifndef BERTH_OBSERVE_PROTOCOL_H
#define BERTH_OBSERVE_PROTOCOL_H

/* The child's only argument. Its number changes with the protocol. */
#define BRT_PROBE_ARGUMENT "--berth-probe-1"

/* Starts a line after which the child will be asked nothing more. */
#define BRT_LAST_REQUEST "last "

/* A GPU with less free than this may be too busy to check. */
enum { BRT_ROOM_FOR_A_CHECK = 1 << 30 };

enum { BRT_LINE_BYTES = 1024, BRT_MOST_REPLY_LINES = 8192 };

#endif
