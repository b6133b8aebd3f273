// Hilo's sharing, for ctypes. A failure gives null, and `last_error` its words.

#include <hilo/error.hpp>
#include <hilo/sharing.hpp>

#define EXPORTED extern "C" __attribute__((visibility("default")))

using hilo::Buffer;

namespace {

std::string words;

const hilo::Device& cpu() {
  static const auto* const device = new hilo::Device(hilo::Device::open("xla:cpu"));
  return *device;
}

template <class Make>
Buffer* made(const Make& make) {
  try {
    return new Buffer(make());
  } catch (const hilo::Error& error) {
    words = error.what();
    return nullptr;
  }
}

}  // namespace

EXPORTED const char* last_error() { return words.c_str(); }

EXPORTED Buffer* upload(const char* type_name, const std::byte* bytes) {
  const auto type = hilo::Type::parse(type_name);
  return made([&] { return cpu().upload(hilo::Tensor::borrow(type, {bytes, type.byte_size()})); });
}

EXPORTED void destroy(Buffer* buffer) { delete buffer; }
EXPORTED const char* type_of(Buffer* buffer) { return (words = to_string(buffer->type())).c_str(); }
EXPORTED const void* address_of(Buffer* buffer) { return export_pointer(*buffer).handle; }
EXPORTED std::size_t live_bytes() { return hilo::memory_usage().live_bytes; }

EXPORTED void* export_versioned(Buffer* buffer) { return export_dlpack(*buffer); }
EXPORTED void* export_legacy(Buffer* buffer) { return export_legacy_dlpack(*buffer); }
EXPORTED Buffer* import_versioned(DLManagedTensorVersioned* tensor) {
  return made([&] { return import_dlpack(cpu(), tensor); });
}
EXPORTED Buffer* import_legacy(DLManagedTensor* tensor) {
  return made([&] { return import_dlpack(cpu(), tensor); });
}

EXPORTED const char* export_name(Buffer* buffer) {
  return (words = export_shared_memory(*buffer).handle).c_str();
}
EXPORTED Buffer* import_name(const char* type, const char* name) {
  return made([&] { return import_shared_memory(cpu(), hilo::Type::parse(type), name); });
}

/// Donates the buffer to a program that writes its square in its place.
EXPORTED Buffer* square_in_place(Buffer* buffer) {
  const std::string type = "tensor<" + to_string(buffer->type()) + ">";
  const std::string text = "func.func @main(%x: " + type + " {tf.aliasing_output = 0 : i32}) -> " + type +
                           " { %y = stablehlo.multiply %x, %x : " + type + "\n return %y : " + type + " }";
  return made([&] { return cpu().compile(hilo::Program::from_text(text))(hilo::donate(*buffer))[0]; });
}
