/* Where a child finds the one socket that carries its requests and its replies. */
#ifndef BERTH_OS_LINUX_SOCKET_H
#define BERTH_OS_LINUX_SOCKET_H

enum { BRT_PARENT_SOCKET = 3 };

#endif
