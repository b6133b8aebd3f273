#include <hilo/hilo.hpp>
#include <iostream>

int main() {
  auto device = hilo::Device::open("xla:cpu");
  auto x = device.upload<float>({1, 2, 3, 4}, {2, 2});
  auto loss = [](hilo::Value a) { return sum(matmul(a, a) + 1); };
  auto run = device.compile(hilo::trace(hilo::grad(loss), x.type()));
  std::cout << run(x)[0] << '\n';  // [[7, 11], [9, 13]]
}
