/* A multimodal projector: a second GGUF file that encodes images or sound for the model. */
#ifndef BERTH_FIT_NETWORK_PROJECTOR_H
#define BERTH_FIT_NETWORK_PROJECTOR_H

#include "fit/network/footprint.h"

/* Its weights and compute buffer, all on one device. `name` is as brt_locate_model takes it, and
 * `file` as brt_gguf_read does. */
berth_status brt_size_projector(const char *name, brt_opener *remote, brt_gguf *file,
                                brt_dag *scratch, brt_bytes *bytes, berth_error *error);

#endif
