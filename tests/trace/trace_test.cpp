#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <hilo/hilo.hpp>

namespace hilo {
namespace {

template <class T>
struct Layer {
  T w, b;
  HILO_FIELDS(w, b)
};

TEST(Trace, ReadsAsArithmetic) {
  const auto device = Device::open("xla:cpu");
  const auto x = device.upload<float>({1, 2, 3, 4}, {2, 2});
  const auto run = device.compile(trace([](const Value& a) { return sum(matmul(a, a) + 1); }, x.type()));
  EXPECT_EQ(run(x)[0].item<float>(), 58);
}

TEST(Trace, TakesAndReturnsTrees) {
  const auto device = Device::open("xla:cpu");
  const auto x = device.upload<float>({1, 2}, {2});
  const std::vector<Layer<Buffer>> layers(2, {device.upload<float>({1, 2, 3, 4}, {2, 2}), x});
  const auto model = [](const std::vector<Layer<Value>>& all, Value h) {
    for (const auto& layer : all) h = matmul(h, layer.w) + layer.b;
    return std::map<std::string, Value>{{"top", max(h)}, {"all", h}};
  };
  const auto results = device.compile(trace(model, layers, x))(leaves_of(std::tuple(layers, x)));
  EXPECT_THAT(results[0].to_vector<float>(), testing::ElementsAre(45, 66));
  EXPECT_EQ(results[1].item<float>(), 66);
}

}  // namespace
}  // namespace hilo
