// What each release of StableHLO added, and how to do without it. Shardy and CHLO have no numbers of their
// own, so theirs are those of the StableHLO of the same date.
#pragma once

#include <span>
#include <string_view>

#include "ir/op.hpp"
#include "ir/version.hpp"

namespace hilo::ir {

struct Feature {
  Version since;
  /// `unknown` for an attribute that many ops can have.
  OpKind op;
  std::string_view what;
  /// Null if every such op uses it.
  bool (*is_used)(const Op&) = nullptr;
  /// Changes or replaces the op. Null if the feature cannot be done without.
  void (*rewrite)(Op&) = nullptr;
};

std::span<const Feature> all_features();

/// The first release that has the type.
Version version_of(const Type& type);

inline constexpr Version first_with_sharding_reductions{1, 19, 0};
inline constexpr std::string_view sharding_reduction = "an unreduced maximum or minimum";
bool has_sharding_reduction(const Dictionary& attributes);

}  // namespace hilo::ir
