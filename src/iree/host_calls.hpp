// From a module's call of an import to the run that it belongs to.
#pragma once

#include <span>
#include <vector>

#include "iree/host_site.hpp"
#include "iree/runtime.hpp"

namespace hilo::detail {
class HostContext;
}

namespace hilo::iree {

/// What serves each site on a device, which must outlive them.
std::vector<Import> imports_for(std::span<const HostSite> sites, const Device& device);

/// Names the run that this thread's imports belong to, for the life of this object.
class RunScope {
 public:
  explicit RunScope(detail::HostContext* host) noexcept;
  RunScope(const RunScope&) = delete;
  RunScope& operator=(const RunScope&) = delete;
  ~RunScope();

 private:
  detail::HostContext* outer_;
};

}  // namespace hilo::iree
