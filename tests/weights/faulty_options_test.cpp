#include "pjrt/compile_options.hpp"
#include "support/support.hpp"

namespace hilo::pjrt {
namespace {

constexpr int pinned = 81;

TEST(FaultyOptions, AreRefusedOnThePinnedPluginAlone) {
  const XlaFlags no_flags("");
  for (const auto& option : std::map<std::string, std::string>{
           {"xla_cpu_use_xnnpack", "true"},
           {"xla_cpu_experimental_onednn_fusion_type", "LIBRARY_FUSION_TYPE_DOT"},
           {"xla_cpu_experimental_ynn_fusion_type", "LIBRARY_FUSION_TYPE_DOT,LIBRARY_FUSION_TYPE_REDUCE"},
           {"xla_cpu_experimental_xnn_fusion_type", "LIBRARY_FUSION_TYPE_ELTWISE,LIBRARY_FUSION_TYPE_DOT"}}) {
    const Options given{{option.first, option.second}};
    const XlaFlags flags("--" + option.first + '=' + option.second);
    EXPECT_TRUE(test::fails_with(ErrorCode::invalid_argument, {option.first},
                                 [&] { with_cpu_defaults(given, no_flags, pinned); }));
    EXPECT_TRUE(test::fails_with(ErrorCode::invalid_argument, {option.first},
                                 [&] { with_cpu_defaults({}, flags, pinned); }));
    EXPECT_NO_THROW(with_cpu_defaults(given, no_flags, pinned + 1));
  }
  const Options sound{{"xla_cpu_use_xnnpack", false},
                      {"xla_cpu_experimental_ynn_fusion_type", "LIBRARY_FUSION_TYPE_INDIVIDUAL_DOT"}};
  EXPECT_NO_THROW(with_cpu_defaults(sound, no_flags, pinned));
}

}  // namespace
}  // namespace hilo::pjrt
