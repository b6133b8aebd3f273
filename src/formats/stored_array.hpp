// An array that is known by its contents, and read only when something needs it.
#pragma once

#include <functional>
#include <hilo/tensor.hpp>
#include <map>
#include <memory>
#include <mutex>
#include <string>

#include "core/bytes.hpp"

namespace hilo::formats {

/// Any thread may use it.
class StoredArray {
 public:
  /// Over the elements in a Tensor's form, which may be mapped and need not be aligned. Errors call the array
  /// `origin`. A `digest` that is given is what the bytes must have.
  StoredArray(const Type& type, SharedBytes bytes, std::string origin, std::string digest = {});
  /// For elements that must be decoded. Each use does so anew, so that they take no memory between uses.
  StoredArray(const Type& type, std::function<Tensor()> decode, std::string origin);
  StoredArray(const Tensor& tensor, std::string origin);

  const Type& type() const noexcept { return type_; }
  /// Of the elements. Unless it was given, the first call reads them.
  std::string digest() const;
  /// Equal for equal types and elements.
  std::string key() const;

  /// The elements, in place where they can be. Throws `corrupt_data` unless they have the digest, so that a
  /// file which is damaged or has changed never passes for what it was.
  Tensor read() const;
  /// Lets mapped elements leave memory until they are next touched.
  void page_out() const noexcept;

 private:
  Type type_;
  SharedBytes bytes_;
  std::function<Tensor()> decode_;
  std::string origin_;
  mutable std::mutex mutex_;
  mutable std::string digest_;
};

using SharedArray = std::shared_ptr<const StoredArray>;
/// By `StoredArray::key`, or for a prepared array by a digest of how it was made.
using ArraysByKey = std::map<std::string, SharedArray>;

}  // namespace hilo::formats
