#pragma once

#include <hilo/program.hpp>
#include <string>

#include "formats/bundle.hpp"

namespace hilo::detail {

struct ProgramState {
  std::string name;
  ProgramFormat format;
  /// A program that is not a bundle is held as one with no executables and default options.
  formats::Bundle bundle;
};

}  // namespace hilo::detail
