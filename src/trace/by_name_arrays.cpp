// By name: making, rearranging, indexing and sorting arrays.
#include <hilo/ops/creation.hpp>
#include <hilo/ops/indexing.hpp>
#include <hilo/ops/shapes.hpp>
#include <hilo/ops/sorting.hpp>

#include "trace/by_name.hpp"
#include "trace/operation.hpp"
#include "trace/window_geometry.hpp"

namespace hilo::tracing {
namespace {

std::vector<PadWidth> widths_of(const Call& call) {
  const std::size_t count = std::max(
      {call.dims("before").size(), call.dims("after").size(), call.dims("between").size(), std::size_t{1}});
  const auto read = [&](std::string_view name) {
    return per_axis(call.dims(name), count, 0, INT64_MIN, "widths");
  };
  const Dims before = read("before");
  const Dims after = read("after");
  const Dims between = read("between");
  std::vector<PadWidth> widths(count);
  for (std::size_t i = 0; i < count; ++i) widths[i] = {before[i], after[i], between[i]};
  return widths;
}

std::optional<std::int64_t> bound_of(std::string_view text) {
  const auto number = parse_integer(trimmed(text));
  require(number || trimmed(text).empty(), "{} is not an index", in_quotes(text));
  return number;
}

/// Reads what Python has between brackets, with `_` for each operand from `next` on.
Indices indices_of(const Call& call, std::size_t next) {
  const std::string text = call.text("indices");
  std::vector<Index> indices;
  for (const std::string_view entry : split(trimmed(text), ',')) {
    const std::string_view word = trimmed(entry);
    const auto bounds = split(word, ':');
    require(!bounds.empty() && bounds.size() <= 3, "{} is not an index", in_quotes(entry));
    if (word == "_") {
      require(next < call.operands.size(), "there is no array for a _");
      indices.emplace_back(call[next++]);
    } else if (word == "...") {
      indices.emplace_back(ellipsis);
    } else if (word == "None") {
      indices.emplace_back(newaxis);
    } else if (bounds.size() == 1) {
      indices.emplace_back(Operand(*bound_of(word)));
    } else {
      indices.emplace_back(Slice{bound_of(bounds[0]), bound_of(bounds[1]),
                                 bounds.size() == 3 ? bound_of(bounds[2]).value_or(1) : 1});
    }
  }
  require(next == call.operands.size(), "there is no _ for an array");
  return indices;
}

Update update_of(const Call& call) {
  return call.choice<Update>("how", {"set", "add", "multiply", "min", "max"});
}
Order order_of(const Call& call) { return call.choice<Order>("order", {"ascending", "descending"}); }

void add_creation(OperationTable& table) {
  table.add({"constant", "contents", "dtype?"},
            [](const Call& call) { return constant(call[0], call.optional_dtype("dtype")); });
  table.add({"zeros", "", "dims dtype?"},
            [](const Call& call) { return zeros(call.dims("dims"), call.dtype("dtype")); });
  table.add({"ones", "", "dims dtype?"},
            [](const Call& call) { return ones(call.dims("dims"), call.dtype("dtype")); });
  table.add({"full", "fill", "dims dtype?"},
            [](const Call& call) { return full(call.dims("dims"), call[0], call.optional_dtype("dtype")); });
  table.add({"full_like", "like fill"}, [](const Call& call) { return full_like(call[0], call[1]); });
  table.add({"iota", "", "dims axis dtype?"}, [](const Call& call) {
    return iota(call.dims("dims"), call.integer("axis"), call.dtype("dtype", DType::i32));
  });
  table.add({"arange", "", "start? stop step? dtype?"}, [](const Call& call) {
    return arange(call.integer("start"), call.integer("stop"), call.integer("step", 1),
                  call.dtype("dtype", DType::i32));
  });
  table.add({"linspace", "", "start stop count dtype?"}, [](const Call& call) {
    return linspace(call.real("start"), call.real("stop"), call.integer("count"), call.dtype("dtype"));
  });
  table.add({"eye", "", "dims dtype? offset?"}, [](const Call& call) {
    return eye(call.dims("dims"), call.dtype("dtype"), call.integer("offset"));
  });
  table.add({"tril", "x", "offset?"}, [](const Call& call) { return tril(call[0], call.integer("offset")); });
  table.add({"triu", "x", "offset?"}, [](const Call& call) { return triu(call[0], call.integer("offset")); });
  table.add({"one_hot", "indices", "count dtype?"},
            [](const Call& call) { return one_hot(call[0], call.integer("count"), call.dtype("dtype")); });
}

void add_shapes(OperationTable& table) {
  table.add({"reshape", "x", "dims"}, [](const Call& call) { return reshape(call[0], call.dims("dims")); });
  table.add({"flatten", "x", "first? last?"}, [](const Call& call) {
    return flatten(call[0], call.integer("first"), call.integer("last", -1));
  });
  table.add({"squeeze", "x", "axes?"}, [](const Call& call) { return squeeze(call[0], call.axes("axes")); });
  table.add({"expand_dims", "x", "axes"},
            [](const Call& call) { return expand_dims(call[0], call.axes("axes")); });
  table.add({"broadcast_to", "x", "dims axes?"}, [](const Call& call) {
    return call.has("axes") ? broadcast_to(call[0], call.dims("dims"), call.dims("axes"))
                            : broadcast_to(call[0], call.dims("dims"));
  });
  table.add({"transpose", "x", "order?"},
            [](const Call& call) { return transpose(call[0], call.axes("order")); });
  table.add({"swapaxes", "x", "first second"}, [](const Call& call) {
    return swapaxes(call[0], call.integer("first"), call.integer("second"));
  });
  table.add({"moveaxis", "x", "from to"},
            [](const Call& call) { return moveaxis(call[0], call.integer("from"), call.integer("to")); });
  table.add({"flip", "x", "axes?"}, [](const Call& call) { return flip(call[0], call.axes("axes")); });
  table.add({"roll", "x", "shift axis"},
            [](const Call& call) { return roll(call[0], call.integer("shift"), call.integer("axis")); });
  table.add({"diagonal", "x", "offset? first? second?"}, [](const Call& call) {
    return diagonal(call[0], call.integer("offset"), call.integer("first"), call.integer("second", 1));
  });
  table.add({"concatenate", "arrays...", "axis?"},
            [](const Call& call) { return concatenate(call.operands, call.integer("axis")); });
  table.add({"stack", "arrays...", "axis?"},
            [](const Call& call) { return stack(call.operands, call.integer("axis")); });
  table.add({"unstack", "x", "axis?"},
            [](const Call& call) { return unstack(call[0], call.integer("axis")); });
  table.add({"split", "x", "count axis?"},
            [](const Call& call) { return split(call[0], call.integer("count"), call.integer("axis")); });
  table.add({"split_at", "x", "positions axis?"},
            [](const Call& call) { return split_at(call[0], call.dims("positions"), call.integer("axis")); });
  table.add({"tile", "x", "counts"}, [](const Call& call) { return tile(call[0], call.dims("counts")); });
  table.add({"repeat", "x", "count axis"},
            [](const Call& call) { return repeat(call[0], call.integer("count"), call.integer("axis")); });
  table.add({"pad", "x fill?", "before? after? between?"},
            [](const Call& call) { return pad(call[0], widths_of(call), call.operand_or(1, false)); });
}

void add_indexing(OperationTable& table) {
  table.add({"index", "x arrays...", "indices"},
            [](const Call& call) { return constant(call[0])[indices_of(call, 1)]; });
  table.add({"index_update", "x values arrays...", "indices how?"}, [](const Call& call) {
    return index_update(call[0], indices_of(call, 2), call[1], update_of(call));
  });
  table.add({"slice", "x", "starts stops steps?"}, [](const Call& call) {
    return slice(call[0], call.dims("starts"), call.dims("stops"), call.dims("steps"));
  });
  table.add({"dynamic_slice", "x starts...", "sizes"}, [](const Call& call) {
    return dynamic_slice(call[0], call.operands_from(1), call.dims("sizes"));
  });
  table.add({"dynamic_update_slice", "x block starts..."},
            [](const Call& call) { return dynamic_update_slice(call[0], call[1], call.operands_from(2)); });
  table.add({"take", "x indices", "axis?"},
            [](const Call& call) { return take(call[0], call[1], call.integer("axis")); });
  table.add({"take_along_axis", "x indices", "axis?"},
            [](const Call& call) { return take_along_axis(call[0], call[1], call.integer("axis", -1)); });
  table.add({"gather", "x points", "axes?"},
            [](const Call& call) { return gather(call[0], call[1], call.axes("axes")); });
  table.add({"scatter", "x points values", "axes? how?"}, [](const Call& call) {
    return scatter(call[0], call[1], call[2], call.axes("axes"), update_of(call));
  });
  table.add({"sort", "x", "axis? order?"},
            [](const Call& call) { return sort(call[0], call.integer("axis", -1), order_of(call)); });
  table.add({"argsort", "x", "axis? order?"},
            [](const Call& call) { return argsort(call[0], call.integer("axis", -1), order_of(call)); });
  table.add({"top_k", "x", "count axis?"}, [](const Call& call) {
    const auto [values, indices] = top_k(call[0], call.integer("count"), call.integer("axis", -1));
    return Values{values, indices};
  });
}

}  // namespace

void add_array_operations(OperationTable& table) {
  add_creation(table);
  add_shapes(table);
  add_indexing(table);
}

}  // namespace hilo::tracing
