// The little of CPython that IREE's runtime extension needs. The interpreter is opened at run time, through
// functions that every release from 3.10 on exports, so the build needs no Python headers.
#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <initializer_list>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace hilo::iree::python {

struct RawObject;

/// Joins the process's interpreter, or starts one that can load `extension`. One that Hilo starts installs no
/// signal handler, reads no variable and no site-packages, and is never finalised. Call it once.
void start(const std::filesystem::path& extension);

/// Holds the interpreter's lock, on any thread. It may be nested. Everything below needs it, except that an
/// Object may be moved or destroyed without.
class Lock {
 public:
  Lock();
  Lock(const Lock&) = delete;
  Lock& operator=(const Lock&) = delete;
  ~Lock();

 private:
  int earlier_;
};

/// Lets other threads have the interpreter, on a thread that holds it.
class Unlock {
 public:
  Unlock();
  Unlock(const Unlock&) = delete;
  Unlock& operator=(const Unlock&) = delete;
  ~Unlock();

 private:
  void* thread_state_;
};

/// An attribute's name. Python keeps it for ever, so a call that must be quick makes it once.
struct Name {
  Name(const char* text);  // Implicit.
  RawObject* interned;
};

/// A counted reference. A Python exception leaves as an `engine_failed` Error with its text.
class Object {
 public:
  Object() = default;
  /// Takes over a new reference, and throws the pending exception for null.
  explicit Object(RawObject* owned);
  Object(Object&& other) noexcept : raw_(std::exchange(other.raw_, nullptr)) {}
  Object& operator=(Object&& other) noexcept {
    std::swap(raw_, other.raw_);
    return *this;
  }
  ~Object() {
    if (raw_ != nullptr) release();
  }

  static Object borrowed(RawObject* raw);
  Object copy() const { return borrowed(raw_); }
  RawObject* raw() const noexcept { return raw_; }
  explicit operator bool() const noexcept { return raw_ != nullptr; }
  /// Gives the reference to the caller.
  RawObject* leak() noexcept { return std::exchange(raw_, nullptr); }

  Object attribute(Name name) const;
  /// Calls a method, or a module's function or class.
  template <class... Arguments>
  Object call(Name name, const Arguments&... arguments) const {
    return call_method(name, {raw_, arguments.raw()...});
  }

  Object item(std::string_view key) const;
  std::vector<Object> items() const;
  std::int64_t as_integer() const;
  std::string as_text() const;
  /// Through the buffer protocol. How long they last is the object's affair.
  std::span<std::byte> as_bytes() const;

 private:
  static Object call_method(Name name, std::initializer_list<RawObject*> self_and_arguments);
  void release() noexcept;

  RawObject* raw_ = nullptr;
};

Object none();
/// From the bits of an unsigned number.
Object integer(std::int64_t value);
Object text(std::string_view value);
Object list(std::span<const Object> items);
Object pair(const Object& first, const Object& second);
/// A read-only view. The bytes must outlive it.
Object memory_view(std::span<const std::byte> bytes);
/// `name` must be a literal.
Object capsule(void* pointer, const char* name);
/// What `body` throws becomes a RuntimeError.
Object function(std::function<Object(std::vector<Object>)> body);
/// Runs source code as a module of its own, which is not registered.
Object module_from(const char* source);

}  // namespace hilo::iree::python
