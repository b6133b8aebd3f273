// Asking the helper program to do what could kill this process.
#pragma once

#include <chrono>
#include <string>
#include <string_view>

#include "pjrt/client.hpp"

namespace hilo::pjrt {

bool helper_is_installed();

/// The serialised executable; empty if the module compiled but could not be serialised.
std::string compile_in_helper(const Client& client, std::string_view module, std::string_view options,
                              std::chrono::milliseconds time_limit);

/// A plugin ends the process over a flag that it does not know. This throws instead, having tried the flags
/// in the helper program, once for each plugin. With no flags or no helper it does nothing.
void check_xla_flags(const ClientConfig& client);

}  // namespace hilo::pjrt
