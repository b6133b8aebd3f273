// A target's entry points for libFuzzer. The seeds are written to the folder that HILO_FUZZ_CORPUS names.
#include <cstdint>
#include <cstdlib>
#include <filesystem>
#include <fstream>

#include "fuzz/target.hpp"

extern "C" [[gnu::visibility("default")]] int LLVMFuzzerInitialize(int*, char***) {
  if (const char* corpus = std::getenv("HILO_FUZZ_CORPUS")) {
    int number = 0;
    for (const std::string& seed : hilo::fuzz::seeds()) {
      std::ofstream(std::filesystem::path(corpus) / ("seed-" + std::to_string(number++)), std::ios::binary)
          << seed;
    }
  }
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  hilo::fuzz::run({reinterpret_cast<const char*>(data), size});
  return 0;
}
