/* From what a user calls a model to its file. */
#ifndef BERTH_FIT_MODEL_LOCATE_H
#define BERTH_FIT_MODEL_LOCATE_H

#include <berth/berth.h>

#include <limits.h>

/* `name` is a URL, a path or, if nothing is there, [[HOST/]NAMESPACE/]MODEL[:TAG] in Ollama's local
 * store. `layer` says which of an Ollama model's files is wanted: "model" or "projector". */
berth_status brt_locate_model(const char *name, const char *layer, char path[PATH_MAX],
                              berth_error *error);

#endif
