#pragma once

#include <string>
#include <string_view>

namespace hilo::test {

/// The text of a program that calls one function of linalg.hpp, from a request such as "solve 3x3xf64 3xf64".
/// Factors that are unique only up to signs come in combinations that do not depend on those.
std::string linalg_program(std::string_view request);

}  // namespace hilo::test
