// Calling a Fortran routine: everything goes by address, and the length of each letter follows at the end.
#pragma once

#include <array>
#include <utility>

#include "kernels/lapack/numbers.hpp"

namespace hilo::kernels::lapack {

/// Stands for two arguments, an array and its length. The first routine that gets it is asked how long it
/// should be, so it serves one routine and one shape.
template <class T>
class Workspace {
 public:
  bool is_sized() const noexcept { return memory_ != nullptr; }
  const void* data() const noexcept { return is_sized() ? memory_.get() : &answer_; }
  const Int* length() const noexcept { return &length_; }

  void take_answer() {
    // The length comes as a floating-point number, which may have been rounded down.
    const double margin = 1 + std::numeric_limits<float>::epsilon();
    const double wanted = static_cast<double>(std::real(answer_)) * margin;
    length_ = static_cast<Int>(std::clamp(wanted, 1.0, 0x1p62));
    memory_ = allocate(length_, sizeof(T));
  }

 private:
  T answer_{};
  Int length_ = -1;  // Which asks the question.
  Memory memory_;
};

namespace fortran {

template <class T>
inline constexpr bool is_workspace = false;
template <class T>
inline constexpr bool is_workspace<Workspace<T>> = true;

template <class T>
void append(const void**& next, const T& argument) {
  if constexpr (is_workspace<T>) {
    *next++ = argument.data();
    *next++ = argument.length();
  } else if constexpr (std::is_pointer_v<T> || std::is_null_pointer_v<T>) {
    *next++ = argument;
  } else {
    static_assert(!std::is_integral_v<T> || std::is_same_v<T, Int> || std::is_same_v<T, char>);
    *next++ = &argument;
  }
}

template <std::size_t, class T>
using Each = T;

template <std::size_t... address, std::size_t... letter>
void jump(void* routine, const void* const* addresses, std::index_sequence<address...> /*addresses*/,
          std::index_sequence<letter...> /*letters*/) {
  using Signature = void(Each<address, const void*>..., Each<letter, std::size_t>...);
  reinterpret_cast<Signature*>(routine)(addresses[address]..., Each<letter, std::size_t>{1}...);
}

template <class... Arguments>
void call(void* routine, const Arguments&... arguments) {
  constexpr std::size_t count = ((is_workspace<Arguments> ? 2 : 1) + ...);
  constexpr std::size_t letters = (std::size_t{std::is_same_v<Arguments, char>} + ...);
  std::array<const void*, count> addresses{};
  const void** next = addresses.data();
  (append(next, arguments), ...);
  jump(routine, addresses.data(), std::make_index_sequence<count>{}, std::make_index_sequence<letters>{});
}

template <class T>
bool needs_size(const T& argument) {
  if constexpr (is_workspace<T>) return !argument.is_sized();
  return false;
}

template <class T>
void take_answer(T& argument) {
  if constexpr (is_workspace<T>) argument.take_answer();
}

}  // namespace fortran

/// Calls the BLAS routine for elements of `T`.
template <class T, class... Arguments>
void blas(Routine routine, const Arguments&... arguments) {
  fortran::call(address_of(routine, dtype_of<T>()), arguments...);
}

/// Calls the LAPACK routine for elements of `T`, and returns its last argument, `info`.
template <class T, class... Arguments>
std::int32_t lapack(Routine routine, Arguments&&... arguments) {
  void* const address = address_of(routine, dtype_of<T>());
  Int info = 0;
  if ((fortran::needs_size(arguments) || ...)) {
    fortran::call(address, arguments..., &info);
    (fortran::take_answer(arguments), ...);
  }
  fortran::call(address, arguments..., &info);
  return static_cast<std::int32_t>(std::min<Int>(info, std::numeric_limits<std::int32_t>::max()));
}

/// The stride between the columns of a matrix, which LAPACK wants positive even if there are no rows.
constexpr Int leading(Int rows) { return std::max<Int>(rows, 1); }

}  // namespace hilo::kernels::lapack
