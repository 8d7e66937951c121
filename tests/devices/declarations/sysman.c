#include "same.h"

#include "vendor/sysman.h"

SAME_FUNCTIONS(SYSMAN_START_FUNCTIONS)
