// What an extension of Python's would do with Hilo.

#include <hilo/device.hpp>
#include <hilo/error.hpp>
#include <iostream>

// The executable is a static, so that it is destroyed after Python has been finalised.
extern "C" [[gnu::visibility("default")]] float run_on_iree(const char* path, float value) try {
  static const hilo::Executable run =
      hilo::Device::open("iree:local-task").compile(hilo::Program::load(path));
  return run.submit(run.device().upload<float>({value, 0, 0, 0}, {2, 2})).results()[0].to_vector<float>()[0];
} catch (const hilo::Error& error) {
  std::cerr << error.what() << '\n';
  return -1;
}
