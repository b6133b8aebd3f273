#include <hilo/profile.hpp>

#include "runtime/programs.hpp"

namespace hilo::test {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

std::vector<std::string> labels_of(const std::vector<Span>& spans, Activity activity) {
  std::vector<std::string> labels;
  for (const Span& span : spans) {
    if (span.activity == activity) labels.push_back(span.name + ": " + span.detail);
  }
  return labels;
}

TEST(Profiler, RecordsEachActivityWithHostCallsInsideTheirRun) {
  Profiler profiler;
  const auto run = compile(R"(
    func.func @main(%x: tensor<4xf32>) -> tensor<2xi32> {
      %y = stablehlo.custom_call @hilo.callback(%x, %x) {api_version = 4 : i32, backend_config = {name = "ask"}}
          : (tensor<4xf32>, tensor<4xf32>) -> tensor<2xi32>
      return %y : tensor<2xi32>
    })",
                           {.cache = false});
  EXPECT_THAT(labels_of(profiler.take(), Activity::compile), testing::Contains("compile: "));

  RunOptions options;
  options.callbacks["ask"] = [](HostCall& call) { call.result(0).assign(Tensor::parse("2xi32=7")); };
  run.submit({upload(cpu(), "4xf32=1")}, options).results()[0].read();
  const std::vector<Span> spans = profiler.take();
  EXPECT_THAT(labels_of(spans, Activity::transfer), ElementsAre("upload: 4xf32", "read: 8 bytes"));
  EXPECT_THAT(labels_of(spans, Activity::host_call), ElementsAre("ask: 4xf32, 4xf32 -> 2xi32"));
  ASSERT_EQ(spans.size(), 4);
  const Span& whole = spans[1];
  const Span& callback = spans[2];
  EXPECT_EQ(whole.activity, Activity::run);
  EXPECT_NE(whole.thread, spans[0].thread);
  EXPECT_LE(callback.start + callback.duration, whole.start + whole.duration);
  EXPECT_THAT(profiler.take(), IsEmpty());
}

TEST(Profiler, EachGetsWhatHappensInItsLifeUpToItsCapacity) {
  upload(cpu(), "1xf32=0");
  Profiler outer;
  upload(cpu(), "2xf32=0");
  {
    Profiler inner(1);
    upload(cpu(), "3xf32=0");
    upload(cpu(), "4xf32=0");
    EXPECT_THAT(labels_of(inner.take(), Activity::transfer), ElementsAre("upload: 3xf32"));
    EXPECT_EQ(inner.dropped(), 1);
  }
  upload(cpu(), "5xf32=0");
  EXPECT_THAT(labels_of(outer.take(), Activity::transfer),
              ElementsAre("upload: 2xf32", "upload: 3xf32", "upload: 4xf32", "upload: 5xf32"));
  EXPECT_EQ(outer.dropped(), 0);
}

}  // namespace
}  // namespace hilo::test
