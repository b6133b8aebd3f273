#include "trace/builder_state.hpp"

#include <algorithm>

#include "trace/operation.hpp"

namespace hilo::detail {

using tracing::require;
using tracing::Trace;

Values BuilderState::begin_function(std::string name, const ir::Types& arguments, bool is_public) {
  require(!name.empty(), "a function needs a name");
  trace.require_room();
  ir::Function& function = trace.module.add_function(std::move(name));
  function.visibility = is_public ? "public" : "private";
  for (const ir::Type& type : arguments) function.body.add_argument(type);
  Values values = trace.open(function.body, Trace::Visibility::isolated);
  opened_.push_back({trace.scope(), &function, 0});
  return values;
}

Values BuilderState::begin_region(const ir::Types& arguments) {
  require(trace.depth() != 0, "a region must be inside a function");
  regions_.push_back({std::make_unique<ir::Region>(arguments), trace.scope()});
  Values values = trace.open(*regions_.back().region, Trace::Visibility::nested);
  opened_.push_back({trace.scope(), nullptr, regions_.size() - 1});
  return values;
}

BuilderState::Opened BuilderState::end(bool is_function, const Values& results) {
  // What a failed callback began has been closed over its head, so this is not always the last entry.
  const auto found = std::ranges::find(opened_, trace.scope(), &Opened::scope);
  require(found != opened_.end() && (found->function != nullptr) == is_function,
          "what was begun last is not a {} of this builder", is_function ? "function" : "region");
  const Opened ended = *found;
  trace.builder().create(is_function ? ir::OpKind::func_return : ir::OpKind::return_, trace.nodes_of(results),
                         {});
  trace.close_to(trace.depth() - 1);
  opened_.erase(found, opened_.end());
  return ended;
}

void BuilderState::end_function(const Values& results) { end(true, results); }

Region BuilderState::end_region(const Values& results) {
  return {weak_from_this(), end(false, results).region};
}

const ir::Region& BuilderState::contents(const Region& region) {
  const auto owner = region.owner_.lock();
  require(owner != nullptr && &owner->trace == &Trace::current(), "the region belongs to another builder");
  const StoredRegion& stored = owner->regions_[region.index_];
  require(owner->trace.is_visible(stored.outer_scope),
          "the region is used outside the function or region in which it was made");
  return *stored.region;
}

const ir::Module& BuilderState::closed_module() {
  require(trace.depth() == 0, "a function is still open; call end_function first");
  trace.module.erase_functions([](const ir::Function& function) { return !has_ended(function); });
  return trace.module;
}

}  // namespace hilo::detail
