#pragma once

#include <string>
#include <string_view>

namespace hilo::test {

/// The text of a program that Hilo traces, from a request that ends in the types of its arguments:
///   "linalg solve 3x3xf64 3xf64"  calls a function of linalg.hpp. Factors that are unique only up to signs
///                                 come in combinations that do not depend on those.
///   "export PATH 3xf64"           calls a jax.export file.
std::string traced_program(std::string_view request);

}  // namespace hilo::test
