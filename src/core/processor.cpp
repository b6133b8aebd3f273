#include "core/processor.hpp"

#include <sched.h>
#include <sys/auxv.h>
#include <sys/utsname.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <string_view>
#include <thread>

#if defined(__x86_64__)
#include <cpuid.h>
#endif

#include "core/text.hpp"

namespace hilo {
namespace {

#if defined(__x86_64__)

enum Register : std::uint8_t { eax, ebx, ecx, edx };

// The register state that the operating system must save, as bits of XCR0.
constexpr std::uint32_t ymm = 0x6;
constexpr std::uint32_t zmm = 0xe6;
constexpr std::uint32_t tiles = 0x60000;
constexpr std::uint32_t extra_registers = 0x80000;

// One register of one cpuid leaf. `features` lists "bit=name" pairs.
struct FeatureGroup {
  unsigned leaf;
  unsigned subleaf;
  Register in;
  std::uint32_t needs_state;
  std::string_view features;
};

constexpr auto feature_groups = std::to_array<FeatureGroup>({
    {1, 0, ecx, 0, "0=sse3 1=pclmul 9=ssse3 13=cx16 19=sse4.1 20=sse4.2 22=movbe 23=popcnt"},
    {1, 0, ecx, ymm, "12=fma 28=avx 29=f16c"},
    {7, 0, ebx, 0, "3=bmi 8=bmi2 19=adx"},
    {7, 0, ebx, ymm, "5=avx2"},
    {7, 0, ebx, zmm, "16=avx512f 17=avx512dq 21=avx512ifma 28=avx512cd 30=avx512bw 31=avx512vl"},
    {7, 0, ecx, 0, "8=gfni"},
    {7, 0, ecx, ymm, "10=vpclmulqdq"},
    {7, 0, ecx, zmm, "1=avx512vbmi 6=avx512vbmi2 11=avx512vnni 12=avx512bitalg 14=avx512vpopcntdq"},
    {7, 0, edx, zmm, "23=avx512fp16"},
    {7, 0, edx, tiles, "22=amx-bf16 24=amx-tile 25=amx-int8"},
    {7, 1, eax, ymm, "4=avxvnni 23=avxifma"},
    {7, 1, eax, zmm, "5=avx512bf16"},
    {7, 1, edx, ymm, "4=avxvnniint8 5=avxneconvert 10=avxvnniint16"},
    {7, 1, edx, zmm, "19=avx10"},
    {7, 1, edx, extra_registers, "21=apx"},
    {0x80000001, 0, ecx, 0, "5=lzcnt 6=sse4a 21=tbm"},
    {0x80000001, 0, ecx, ymm, "11=xop 16=fma4"},
});

// Zeros for a leaf that the processor lacks.
std::array<unsigned, 4> query_cpuid(unsigned leaf, unsigned subleaf) {
  std::array<unsigned, 4> registers{};
  __get_cpuid_count(leaf, subleaf, &registers[eax], &registers[ebx], &registers[ecx], &registers[edx]);
  return registers;
}

std::uint32_t saved_register_state() {
  if ((query_cpuid(1, 0)[ecx] & bit_OSXSAVE) == 0) return 0;
  std::uint32_t low = 0;
  std::uint32_t high = 0;
  asm volatile("xgetbv" : "=a"(low), "=d"(high) : "c"(0));
  return low;
}

std::vector<std::string> extensions() {
  const std::uint32_t state = saved_register_state();
  std::vector<std::string> names;
  for (const FeatureGroup& group : feature_groups) {
    if ((state & group.needs_state) != group.needs_state) continue;
    const unsigned bits = query_cpuid(group.leaf, group.subleaf)[group.in];
    for (const std::string_view feature : split(group.features, ' ')) {
      const auto bit_and_name = split(feature, '=');
      if ((bits >> *parse_integer(bit_and_name[0]) & 1U) != 0) names.emplace_back(bit_and_name[1]);
    }
  }
  return names;
}

#else

std::vector<std::string> extensions() {
  std::vector<std::string> names;
  for (const auto& [entry, prefix] : {std::pair(AT_HWCAP, "hwcap"), std::pair(AT_HWCAP2, "hwcap2")}) {
    const std::uint64_t bits = getauxval(entry);
    for (int bit = 0; bit < 64; ++bit) {
      if ((bits >> bit & 1U) != 0) names.push_back(formatted("{}.{}", prefix, bit));
    }
  }
  return names;
}

#endif

}  // namespace

const std::vector<std::string>& processor_features() {
  static const auto* const features = [] {
    auto* names = new std::vector<std::string>(extensions());
    utsname system{};
    uname(&system);
    names->emplace_back(system.machine);
    std::ranges::sort(*names);
    return names;
  }();
  return *features;
}

std::size_t core_count() {
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof allowed, &allowed) == 0)
    return static_cast<std::size_t>(CPU_COUNT(&allowed));
  return std::max(1U, std::thread::hardware_concurrency());
}

}  // namespace hilo
