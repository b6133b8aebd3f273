// XLA_FLAGS, as a plugin sees it.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace hilo::pjrt {

class XlaFlags {
 public:
  /// The flags when Hilo first looked. XLA too reads them only once.
  static const XlaFlags& of_this_process();

  /// `variable` holds flags, or names a file that does.
  explicit XlaFlags(const std::string& variable);

  const std::string& text() const noexcept { return text_; }
  /// The last value given to a flag, such as "xla_dump_to". A bare flag has the value "true".
  std::optional<std::string> value(std::string_view name) const;

 private:
  std::string text_;
};

}  // namespace hilo::pjrt
