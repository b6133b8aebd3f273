// Hilo's element types in XLA's two numberings.
#pragma once

#include <pjrt_c_api.h>

#include <hilo/dtype.hpp>
#include <optional>

namespace hilo::pjrt {

PJRT_Buffer_Type buffer_type(DType dtype);

/// The number that XLA's protocol buffers use, which is not the C API's.
int primitive_type(DType dtype);
std::optional<DType> from_primitive_type(int number);

/// Whether the device packs several elements into a byte, where the host gives each its own.
inline bool is_packed(DType dtype) {
  return dtype != DType::boolean && dtype != DType::token && bit_width(dtype) < 8;
}

}  // namespace hilo::pjrt
