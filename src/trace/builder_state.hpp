#pragma once

#include <hilo/builder.hpp>
#include <mutex>

#include "trace/context.hpp"

namespace hilo::detail {

inline bool has_ended(const ir::Function& function) {
  return !function.body.empty() && function.body.last()->is(ir::OpKind::func_return);
}

class BuilderState : public std::enable_shared_from_this<BuilderState> {
 public:
  /// Holds the builder for one call, as this thread's trace.
  class Turn {
   public:
    explicit Turn(BuilderState& state) : lock_(state.mutex_), activation_(&state.trace) {}

   private:
    std::lock_guard<std::recursive_mutex> lock_;
    tracing::Trace::Activation activation_;
  };

  Values begin_function(std::string name, const ir::Types& arguments, bool is_public);
  void end_function(const Values& results);
  Values begin_region(const ir::Types& arguments);
  Region end_region(const Values& results);

  /// Throws unless the region can be used in the current trace, where that stands.
  static const ir::Region& contents(const Region& region);
  /// Throws if a function is open. Drops any that a failed callback began.
  const ir::Module& closed_module();

  tracing::Trace trace;

 private:
  struct Opened {
    std::uint64_t scope;
    ir::Function* function;  // Null for a region.
    std::size_t region;
  };
  struct StoredRegion {
    std::unique_ptr<ir::Region> region;
    std::uint64_t outer_scope;
  };

  Opened end(bool is_function, const Values& results);

  std::recursive_mutex mutex_;
  std::vector<Opened> opened_;
  // Kept here, not in the handles, since destroying a region changes the values that it uses.
  std::vector<StoredRegion> regions_;
};

}  // namespace hilo::detail
