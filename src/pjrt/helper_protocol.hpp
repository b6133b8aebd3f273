// What the library and the helper program say to each other: one request, one reply.
//
// The request is the length of a header (8 bytes, native order), the header, and then the module.
#pragma once

#include <hilo/error.hpp>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "pjrt/client.hpp"

namespace hilo::pjrt {

struct HelperRequest {
  ClientConfig client;
  /// A serialised CompileOptionsProto.
  std::string compile_options = {};
  /// Zero only asks whether the client can be made.
  std::size_t module_size = 0;
  std::vector<std::string> legacy_targets = {};
};

struct HelperReply {
  std::optional<Error> error = {};
  /// Empty if the module compiled but the plugin could not serialise it.
  std::string code = {};
};

/// The length and the header.
std::string encode(const HelperRequest& request);
/// Throws if the header is from another release of Hilo.
HelperRequest decode_request(std::string_view header);

std::string encode(const HelperReply& reply);
/// Empty unless the reply is whole.
std::optional<HelperReply> decode_reply(std::string_view bytes);

}  // namespace hilo::pjrt
