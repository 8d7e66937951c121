/* It compiles only if bindings/python/xla.h agrees with the header that JAX carries. */
#if __has_include(<xla/ffi/api/c_api.h>)

#include "../../bindings/python/xla.h"
#include "../devices/declarations/same.h"

#include <xla/ffi/api/c_api.h>

SAME_VALUE(XLA_MAJOR, XLA_FFI_API_MAJOR);
SAME_VALUE(XLA_METADATA, XLA_FFI_Extension_Metadata);
SAME_VALUE(XLA_INVALID_ARGUMENT, XLA_FFI_Error_Code_INVALID_ARGUMENT);
SAME_VALUE(XLA_RESOURCE_EXHAUSTED, XLA_FFI_Error_Code_RESOURCE_EXHAUSTED);
SAME_VALUE(XLA_F32, XLA_FFI_DataType_F32);
SAME_VALUE(XLA_F64, XLA_FFI_DataType_F64);
SAME_VALUE(XLA_C64, XLA_FFI_DataType_C64);
SAME_VALUE(XLA_C128, XLA_FFI_DataType_C128);
SAME_FIELD(xla_metadata_extension, metadata, XLA_FFI_Metadata_Extension, metadata);
SAME_FIELD(xla_metadata, version, XLA_FFI_Metadata, api_version);
SAME_FIELD(xla_metadata, traits, XLA_FFI_Metadata, traits);
SAME_FIELD(xla_error_request, code, XLA_FFI_Error_Create_Args, errc);
SAME_FIELD(xla_stream_request, stream, XLA_FFI_Stream_Get_Args, stream);
SAME_FIELD(xla_api, create_error, XLA_FFI_Api, XLA_FFI_Error_Create);
SAME_FIELD(xla_api, get_stream, XLA_FFI_Api, XLA_FFI_Stream_Get);
SAME_FIELD(xla_buffer, data, XLA_FFI_Buffer, data);
SAME_FIELD(xla_buffer, dimensions, XLA_FFI_Buffer, dims);
SAME_FIELD(xla_array, data, XLA_FFI_Array, data);
SAME_FIELD(xla_buffers, items, XLA_FFI_Args, args);
SAME_FIELD(xla_attributes, items, XLA_FFI_Attrs, attrs);
SAME_FIELD(xla_frame, context, XLA_FFI_CallFrame, ctx);
SAME_FIELD(xla_frame, results, XLA_FFI_CallFrame, rets);
SAME_FIELD(xla_frame, attributes, XLA_FFI_CallFrame, attrs);

#endif
