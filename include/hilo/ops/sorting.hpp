// Sorting is stable. NaN is greater than every number, and the two zeros are equal.
#pragma once

#include <cstdint>
#include <hilo/value.hpp>
#include <utility>

namespace hilo {

enum class Order { ascending, descending };

HILO_API Value sort(const Operand& x, std::int64_t axis = -1, Order order = Order::ascending);
/// The i32 indices that sort `x`.
HILO_API Value argsort(const Operand& x, std::int64_t axis = -1, Order order = Order::ascending);
/// The `count` greatest elements, in descending order, and their indices.
HILO_API std::pair<Value, Value> top_k(const Operand& x, std::int64_t count, std::int64_t axis = -1);

}  // namespace hilo
