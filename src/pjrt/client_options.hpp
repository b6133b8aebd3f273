// The options with which a PJRT client is created.
#pragma once

#include <pjrt_c_api.h>

#include <cstdint>
#include <hilo/options.hpp>
#include <list>
#include <optional>
#include <string>
#include <vector>

namespace hilo::pjrt {

using OptionValue = Options::mapped_type;

std::string spelling_of(const OptionValue& value);

/// The boolean or integer that a string spells, else the value as it is.
OptionValue with_inferred_type(const OptionValue& value);

/// Removes an option that must be a whole number from 1 to `most`, and returns it if it was there.
std::optional<std::int64_t> take_count(Options& options, const std::string& name, std::int64_t most);

/// Options in the C API's form, each of the type that XLA's plugins demand: they throw or abort on another.
/// It points into the options, which must outlive it.
class NamedValues {
 public:
  explicit NamedValues(const Options& options);

  const std::vector<PJRT_NamedValue>& values() const noexcept { return values_; }

 private:
  std::vector<PJRT_NamedValue> values_;
  std::list<std::vector<std::int64_t>> lists_;
};

}  // namespace hilo::pjrt
