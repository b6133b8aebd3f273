#pragma once

#include <hilo/options.hpp>
#include <string>
#include <string_view>

namespace hilo::detail {

/// "SCHEME:NAME[:ORDINAL][?KEY=VALUE&...]". With the scheme "pjrt", the name is a path. With "iree" it may be
/// empty, and IREE's own "DRIVER://[ORDINAL or PATH]" is read too.
struct DeviceUri {
  static DeviceUri parse(std::string_view text);

  /// The same for all spellings of one device. Ordinal 0 is left out.
  std::string spelling(std::size_t with_ordinal) const;

  std::string scheme;
  std::string name;
  std::size_t ordinal = 0;
  /// All are strings.
  Options options = {};
  /// IREE's name for a device, such as "GPU-1234", in place of an ordinal.
  std::string device_path = {};
};

}  // namespace hilo::detail
