// IREE's runtime: drivers, devices, arrays and modules. This is all that the engine sees of it. It is made
// over the makers' Python extension, and a native build would replace only the files behind this header.
//
// Any thread may call. A Device must outlive every Array and Context that was made with it.
#pragma once

#include <cstddef>
#include <filesystem>
#include <functional>
#include <hilo/tensor.hpp>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "core/bytes.hpp"
#include "iree/python.hpp"

namespace hilo::iree {

using Handle = python::Object;

/// Loads the runtime, if no earlier call has. Everything below needs it.
void load_runtime(const std::filesystem::path& library);

std::vector<std::string> driver_names();

struct DeviceDescription {
  std::int64_t id;
  /// What follows "DRIVER://" in IREE's URIs.
  std::string path;
  std::string name;
};

class Driver {
 public:
  /// `threads` is for local-task's pool.
  Driver(const std::string& name, std::size_t threads);

  std::vector<DeviceDescription> devices() const;
  /// Whatever else the driver has to say of a device, as text.
  std::string details(const DeviceDescription& device) const;

 private:
  friend class Device;
  Handle driver_;
};

/// A buffer with a shape. Arrays may share a buffer.
class Array {
 public:
  Array() = default;
  explicit Array(Handle reference) : reference_(std::move(reference)) {}

  /// The same bytes, under a type that takes no more of them.
  Array viewed_as(const Type& type) const;
  Dims dims() const;
  /// Of an array on the CPU, for as long as it lives. Throws unless there are `size` bytes.
  const std::byte* host_bytes(std::size_t size) const;
  const Handle& reference() const noexcept { return reference_; }

 private:
  Handle reference_;
};

class Device {
 public:
  Device(const Driver& driver, const DeviceDescription& description, bool is_host);

  /// Whether arrays are in the host's memory.
  bool is_host() const noexcept { return is_host_; }
  /// The tensor's bytes as an array of `type`. The CPU uses the tensor's memory, which must be aligned, and
  /// keeps it for as long as anything refers to it. Other devices copy.
  Array place(const Tensor& tensor, const Type& type) const;
  /// Copies from a device that is not the host.
  void download(const Array& array, std::size_t offset, std::span<std::byte> destination) const;

 private:
  friend class Context;
  Handle device_;
  Handle allocator_;
  Handle hal_module_;
  bool is_host_;
};

/// A function that a module imports. It is called on the thread that invoked the module.
struct Import {
  std::string name;
  std::size_t operand_count;
  std::size_t result_count;
  std::function<std::vector<Array>(std::span<const Array>)> body;
};

/// A verified .vmfb. It must outlive its contexts, and their results, which may lie among its constants.
class Module {
 public:
  explicit Module(const SharedBytes& code);

 private:
  friend class Context;
  SharedBytes code_;
  Handle module_;
};

/// One function of a module on one device, with the module's state. It takes one call at a time.
class Context {
 public:
  struct Entry {
    std::string function;
    /// The function takes a fence to wait for and one to signal, after its arguments.
    bool has_fences;
    std::string import_module;
    std::vector<Import> imports;
  };

  Context(const Device& device, const Module& module, const Entry& entry);

  const Device& device() const noexcept { return device_; }
  /// Returns when the results are complete. With `may_keep`, the arguments and results may stay alive until
  /// the next call, which is then quicker.
  void invoke(std::span<const Array* const> arguments, std::span<Array> results, bool may_keep = false);

 private:
  void set_arguments(std::span<const Array* const> arguments);
  void forget_lists() noexcept;

  const Device& device_;
  bool has_fences_;
  Handle context_;
  Handle function_;
  // Making these two lists takes half as long as the smallest call, and the extension cannot change one.
  Handle inputs_;
  Handle outputs_;
  /// What `inputs_` holds.
  std::vector<Handle> arguments_;
};

}  // namespace hilo::iree
