// For bytecode.py: reads a file of bytecode, and prints the nanoseconds that took and the bytes of memory
// that it added. Both include loading the file.
#include <chrono>
#include <fstream>
#include <iostream>

#include "core/fail.hpp"
#include "core/files.hpp"
#include "ir/bytecode/reader.hpp"

namespace {

std::int64_t peak_bytes() {
  std::ifstream status("/proc/self/status");
  std::string word;
  while (status >> word && word != "VmHWM:") continue;
  std::int64_t kilobytes = 0;
  if (!(status >> kilobytes)) hilo::fail(hilo::ErrorCode::io, "the system does not report peak memory");
  return 1024 * kilobytes;
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 2) {
    std::cerr << "usage: bytecode_timer FILE\n";
    return 2;
  }
  const std::int64_t before = peak_bytes();
  const auto start = std::chrono::steady_clock::now();
  const hilo::ir::Module module = hilo::ir::read_bytecode(hilo::read_file(argv[1]));
  const std::chrono::nanoseconds time = std::chrono::steady_clock::now() - start;
  std::cout << time.count() << ' ' << peak_bytes() - before << '\n';
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
