// What a fuzz target defines. Each is linked twice: with libFuzzer for `make fuzz`, and with a short seeded
// run for the ordinary tests.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace hilo::fuzz {

/// Gives one input to the reader, and says whether it was accepted. Any exception that leaves is a finding,
/// so a target catches the Errors that bad input should cause.
bool run(std::string_view input);

/// Inputs to start from, most of them valid.
std::vector<std::string> seeds();

// Helpers for `seeds`.

/// Up to `most` small files under a folder of the outside test inputs, spread evenly. None if it is absent.
std::vector<std::string> shared_files(std::string_view folder, std::string_view extension, std::size_t most);
/// The same under a folder of the repository.
std::vector<std::string> source_files(std::string_view folder, std::string_view extension);

}  // namespace hilo::fuzz
