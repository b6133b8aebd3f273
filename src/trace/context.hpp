// A program under construction, and which Values may be used in it now.
#pragma once

#include <cstdint>
#include <deque>
#include <hilo/buffer.hpp>
#include <hilo/tensor.hpp>
#include <hilo/value.hpp>
#include <map>
#include <optional>
#include <variant>
#include <vector>

#include "ir/builder.hpp"
#include "ir/module.hpp"

namespace hilo {

/// `node` is followed only after `scope` has been found open, so a Value may outlive all that it came from.
struct detail::ValueState {
  std::uint64_t trace;
  std::uint64_t scope;
  ir::Value* node;
  /// Empty for a tuple or another type that only the builder's raw ops make.
  std::optional<Type> type;
  ir::Location origin;
};

namespace tracing {

/// An array from outside the trace.
using Captured = std::variant<Tensor, Buffer>;

/// A copy of the contents.
ir::Elements elements_of(const Captured& array);

/// A module and a stack of open regions, into the innermost of which ops go. One thread uses it at a time.
class Trace {
 public:
  /// Captured arrays of more bytes than this are kept once, and are what `lifts_captured` turns to arguments.
  static constexpr std::size_t small_constant_bytes = 256;

  Trace();
  Trace(const Trace&) = delete;
  Trace& operator=(const Trace&) = delete;

  /// The trace that this thread has activated. Throws if there is none.
  static Trace& current();
  static Trace* current_or_null() noexcept;

  /// Makes a trace this thread's current one for a while.
  class Activation {
   public:
    explicit Activation(Trace* trace) noexcept;
    Activation(const Activation&) = delete;
    Activation& operator=(const Activation&) = delete;
    ~Activation();

   private:
    Trace* outer_;
  };

  enum class Visibility { nested, isolated };

  /// Ops go into `region` until `close`. Those of a nested region may use the Values of the regions around
  /// it. Returns the region's arguments.
  Values open(ir::Region& region, Visibility visibility);
  /// Throws if one more region, or this one with those inside it, would be nested too deep here.
  void require_room() const { require_levels(1); }
  void require_room(const ir::Region& region) const;
  /// Closes regions until `remaining` are open. Their Values can no longer be used.
  void close_to(std::size_t remaining) noexcept;
  std::size_t depth() const noexcept { return scopes_.size(); }
  /// The innermost open region, as a number that no other region has had.
  std::uint64_t scope() const;
  bool is_visible(std::uint64_t scope) const noexcept;

  /// Appends to the innermost open region, at the location of the operation under way.
  ir::Builder& builder();

  /// Throws, saying why, for a Value that cannot be used here.
  ir::Value* node_of(const Value& value) const;
  ir::Values nodes_of(const Values& values) const;
  /// For a node of the innermost open region, or of one around it.
  Value wrap(ir::Value* node);
  Values wrap(std::span<ir::Value* const> nodes);

  /// A constant, or a further argument of the outermost function.
  Value capture(const Captured& array);
  /// What those further arguments stand for.
  std::vector<Captured> lifted() const;

  ir::Location location_of(Site site);

  /// A loaded function that has been copied in, for one set of types.
  struct Import {
    std::shared_ptr<const void> source;
    const ir::Function* function = nullptr;
    const ir::Function* vjp = nullptr;
  };

  ir::Module module;
  std::map<std::string, Import> imports;
  bool lifts_captured = false;
  /// Set while the library's own code runs for an operation, so that what it calls is not blamed.
  bool in_operation = false;
  ir::Location location;

 private:
  struct Scope {
    std::uint64_t id;
    ir::Builder builder;
    Visibility visibility;
  };
  struct LargeArray {
    Captured array;  // A Tensor here is a private copy.
    Value value;
  };

  void require_levels(std::size_t count) const;
  Scope& innermost();
  Value wrap_in(const Scope& scope, ir::Value* node);
  const std::optional<Type>& public_type(const ir::Type& type);
  Value add_large(const Captured& array);

  std::uint64_t id_;
  std::deque<Scope> scopes_;
  std::vector<LargeArray> large_arrays_;
  std::deque<std::pair<ir::Type, std::optional<Type>>> recent_types_;
  std::map<std::uint32_t, std::vector<ir::Location>> locations_by_line_;
};

}  // namespace tracing
}  // namespace hilo
