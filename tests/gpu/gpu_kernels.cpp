// Handlers as a user would write them for a GPU: they only queue work on device addresses.

#include <xla/ffi/api/ffi.h>

#include "runtime/mock_cuda.hpp"

namespace ffi = xla::ffi;
using mock_cuda::Stream;

namespace {

// A host address resolves to null, and so faults.
void launch_scale(Stream* stream, const void* in, void* out, std::size_t count, float factor) {
  mock_cuda::enqueue(stream, [=] {
    const auto* x = static_cast<const float*>(mock_cuda::resolve(in));
    auto* y = static_cast<float*>(mock_cuda::resolve(out));
    for (std::size_t i = 0; i < count; ++i) y[i] = factor * x[i];
  });
}

ffi::Error scale(Stream* stream, float factor, const ffi::Buffer<ffi::F32>& x,
                 ffi::ResultBuffer<ffi::F32> y) {
  if (factor == 0) return ffi::Error::InvalidArgument("a factor of zero");
  launch_scale(stream, x.untyped_data(), y->untyped_data(), x.element_count(), factor);
  return ffi::Error::Success();
}

}  // namespace

#pragma GCC visibility push(default)

XLA_FFI_DEFINE_HANDLER_SYMBOL(Scale, scale,
                              ffi::Ffi::Bind()
                                  .Ctx<ffi::PlatformStream<Stream*>>()
                                  .Attr<float>("factor")
                                  .Arg<ffi::Buffer<ffi::F32>>()
                                  .Ret<ffi::Buffer<ffi::F32>>());

/// Multiplies four floats by the length of the opaque string.
extern "C" void LegacyScale(Stream* stream, void** buffers, const char* /*opaque*/, std::size_t length) {
  launch_scale(stream, buffers[0], buffers[1], 4, static_cast<float>(length));
}

#pragma GCC visibility pop
