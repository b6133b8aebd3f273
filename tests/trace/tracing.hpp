// What the tests of tracing share.
#pragma once

#include <hilo/hilo.hpp>

#include "support/support.hpp"

namespace hilo::test {

template <class T>
struct Layer {
  T w, b;
  HILO_FIELDS(w, b)
};

inline const Type scalar_type(DType::f32);
inline const Type pair_type(DType::f32, {2});

inline Device cpu() { return Device::open("xla:cpu"); }
inline Buffer pair_of(float first, float second) { return cpu().upload<float>({first, second}, {2}); }
inline std::string text_of(const Buffer& buffer) { return to_string(buffer.read()); }

/// The results as they print, with a space between.
inline std::string text_of(const std::vector<Buffer>& buffers) {
  std::string text;
  for (const Buffer& buffer : buffers) text += (text.empty() ? "" : " ") + text_of(buffer);
  return text;
}

inline testing::AssertionResult is_refused(std::initializer_list<std::string_view> words,
                                           const std::function<void()>& work) {
  return fails_with(ErrorCode::invalid_argument, words, work);
}

}  // namespace hilo::test
