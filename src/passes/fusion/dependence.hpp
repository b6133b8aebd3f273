// Which values are the same on every call.
#pragma once

#include <unordered_map>
#include <vector>

#include "ir/op.hpp"

namespace hilo::passes::fusion {

/// An op's result has the greatest of its operands'. Uniform constants and iotas depend on nothing.
enum class Dependence { nothing, weights, inputs };

/// Whether the op gives the same for the same operands, and needs nothing else.
bool is_movable(const ir::Op& op);

/// It knows values by address, so none may be destroyed while it is in use.
class Dependences {
 public:
  Dependences(const ir::Region& main, const std::vector<bool>& is_bound);

  Dependence of(const ir::Value* value);

 private:
  Dependence of(const ir::Op& op);

  std::unordered_map<const ir::Value*, Dependence> known_;
};

}  // namespace hilo::passes::fusion
