#include <hilo/hilo.hpp>
#include <iostream>

int main(int, char** argv) {
  auto device = hilo::Device::open("xla:cpu");
  auto run = device.compile(hilo::Program::load(argv[1]));
  auto x = device.upload<float>({1, 2, 3, 4}, {2, 2});
  std::cout << run(x)[0] << '\n';
}
