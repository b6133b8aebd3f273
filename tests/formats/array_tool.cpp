// Lets Python tests drive the array functions: array_tool INPUT WANTED CAST [OUTPUT...]
// It reads every array of INPUT and casts it ("-" stands for no type), then saves the arrays or prints them.
#include <cstdint>
#include <hilo/error.hpp>
#include <hilo/io.hpp>
#include <iostream>

int main(int argc, char** argv) try {
  if (argc < 4) return 2;
  const auto file = hilo::ArrayFile::open(argv[1]);
  const auto cast = hilo::parse_dtype(argv[3]);
  std::vector<hilo::NamedTensor> arrays;
  for (const std::string& name : file.names()) {
    const hilo::Tensor tensor = file.read(name, hilo::parse_dtype(argv[2]));
    if (reinterpret_cast<std::uintptr_t>(tensor.bytes().data()) % hilo::Tensor::alignment != 0) return 3;
    arrays.push_back({name, cast ? tensor.cast(*cast) : tensor});
  }
  if (argc > 4) {
    hilo::save_arrays(std::vector<std::filesystem::path>(argv + 4, argv + argc), arrays);
    return 0;
  }
  for (const auto& [key, value] : file.metadata()) std::cout << key << " is " << value << '\n';
  for (const auto& [name, tensor] : arrays)
    std::cout << name << ':' << tensor.type() << '=' << tensor << '\n';
  return 0;
} catch (const hilo::Error& error) {
  std::cerr << to_string(error.code()) << ": " << error.what() << '\n';
  return 1;
}
