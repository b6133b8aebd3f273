#include <thread>

#include "tracing.hpp"

namespace hilo::test {
namespace {

using testing::EndsWith;
using testing::HasSubstr;

/// The message of the Error from tracing `work` on a 2xf32.
std::string message_of(const std::function<Value(const Value&)>& work) {
  try {
    trace(work, pair_type);
  } catch (const Error& error) {
    return error.what();
  }
  return "no error";
}

std::string place(int line) { return "errors_test.cpp:" + std::to_string(line) + ": "; }

#define EXPECT_BLAMED(expression, message)                                            \
  EXPECT_THAT(message_of([]([[maybe_unused]] const Value& x) { return expression; }), \
              EndsWith(place(__LINE__) + (message)))

TEST(Errors, NameTheLineTheOperationAndTheTypes) {
  EXPECT_BLAMED(x + ones({3}), "add(2xf32, 3xf32): the shapes [2] and [3] do not broadcast");
  EXPECT_BLAMED(matmul(x, eye(3)), "matmul(2xf32, 3x3xf32): the inner sizes 2 and 3 differ");
  EXPECT_BLAMED(softmax(x, 1), "softmax(2xf32): there is no axis 1 in an array of rank 1");
  EXPECT_BLAMED(~x, "bitwise_not(2xf32): it takes integers or booleans");
  EXPECT_BLAMED(x[2], "index(2xf32): the index 2 is outside an axis of size 2");
  EXPECT_BLAMED(stack(Values()), "stack(): it needs at least one array");
  EXPECT_BLAMED(arange(0, 1, 0), "arange(): the step is zero");
  EXPECT_BLAMED(ones({x.dim(1)}), "dim(2xf32): there is no axis 1 in an array of rank 1");
}

TEST(Errors, InABodyNameBothTheLoopAndTheOperation) {
  const int line = __LINE__;
  const auto body = [](const Value& state) { return state - ones({3}); };
  const auto loop = [&](const Value& x) { return while_loop([](const Value&) { return true; }, body, x); };
  const std::string message = message_of(loop);
  EXPECT_THAT(message, HasSubstr(place(line + 1) + "subtract(2xf32, 3xf32)"));
  EXPECT_THAT(message, HasSubstr(place(line + 2) + "while_loop(2xf32)"));
}

TEST(Errors, NameTheLeafThatChangesItsType) {
  const auto body = [](const Value&, const Layer<Value>& layer) {
    return Layer<Value>{layer.w, sum(layer.b)};
  };
  EXPECT_THAT(message_of([&](const Value& x) { return fori_loop(0, 2, body, Layer<Value>{x, x}).w; }),
              HasSubstr("differ at 'b': 2xf32 against f32"));
}

TEST(Errors, LeaveTheTraceUsable) {
  const auto recovers = [](const Value& x) {
    const auto throws = [&]() -> Value { throw std::out_of_range("the user's own"); };
    EXPECT_THROW(cond(x[0] > 0, [&] { return x; }, throws), std::out_of_range);
    EXPECT_THROW(reduce(x, 0, {}, [&](const Value&, const Value&) { return throws(); }), std::out_of_range);
    EXPECT_THROW(x + ones({3}), Error);
    return x + 1;
  };
  EXPECT_EQ(text_of(jit(recovers)(pair_of(1, 2))), "[2, 3]");
}

TEST(Values, CannotOutliveTheirTrace) {
  Value escaped;
  const std::string made = "made at " + std::string(__FILE__) + ":" + std::to_string(__LINE__ + 1);
  trace([&](const Value& x) { return escaped = x * 2; }, pair_type);
  EXPECT_EQ(escaped.type(), pair_type);
  EXPECT_TRUE(is_refused({"exp(2xf32)", "not tracing"}, [&] { exp(escaped); }));
  EXPECT_THAT(message_of([&](const Value& x) { return x + escaped; }),
              AllOf(HasSubstr(made), HasSubstr("belongs to another trace")));
  EXPECT_THAT(message_of([&](const Value&) { return escaped; }),
              HasSubstr("returning from the traced function"));
}

TEST(Values, CannotLeaveTheirRegion) {
  Value inner;
  const auto leaks = [&](const Value& x) {
    cond(true, [&] { return inner = x * 2; }, [&] { return x; });
    return x + inner;
  };
  const auto crosses = [&](const Value& x) {
    return cond(true, [&] { return inner = x * 2; }, [&] { return inner; });
  };
  EXPECT_THAT(message_of(leaks), HasSubstr("outside the function, loop body or branch"));
  EXPECT_THAT(message_of(crosses), HasSubstr("outside the function, loop body or branch"));
}

TEST(Values, CannotEnterAnotherTraceOrThread) {
  const auto nests = [](const Value& x) {
    EXPECT_THAT(message_of([&](const Value& y) { return x + y; }), HasSubstr("another trace"));
    std::thread([&] { EXPECT_TRUE(is_refused({"not tracing"}, [&] { exp(x); })); }).join();
    return x + x;
  };
  EXPECT_EQ(message_of(nests), "no error");
}

TEST(Values, ThatAreEmptyAreRefused) {
  EXPECT_THAT(message_of([](const Value& x) { return x + Value(); }),
              HasSubstr("add(2xf32, an empty Value)"));
  EXPECT_THAT(message_of([](const Value&) { return Value(); }), HasSubstr("is empty"));
  EXPECT_TRUE(is_refused({"is empty"}, [] { Value().type(); }));
}

Value nested(const Value& x, int depth) {
  return depth == 0 ? x : cond(true, [&] { return nested(x, depth - 1); }, [&] { return x; });
}

TEST(Errors, StopEndlessNesting) {
  EXPECT_EQ(message_of([](const Value& x) { return nested(x, 100); }), "no error");
  EXPECT_THAT(message_of([](const Value& x) { return nested(x, 100'000); }),
              HasSubstr("nested more than 128 deep"));
}

TEST(ByName, ChecksOperandsAndAttributes) {
  const auto applying = [](std::string_view name, const Attributes& attributes, std::size_t count = 1) {
    return message_of([&](const Value& x) {
      return apply_operation(name, {Values(count, x), Site{"lib/model.ex", 7}}, attributes).at(0);
    });
  };
  EXPECT_EQ(applying("sum", {{"axis", 0}}),
            "lib/model.ex:7: sum(2xf32): it has no attribute 'axis'; it takes axes, keep_dims");
  EXPECT_THAT(applying("sum", {{"keep_dims", 1}}), HasSubstr("keep_dims must be a boolean"));
  EXPECT_THAT(applying("reshape", {}), HasSubstr("needs the attribute dims"));
  EXPECT_THAT(applying("sort", {{"order", "up"}}), HasSubstr("one of ascending, descending"));
  EXPECT_THAT(applying("add", {}, 3), HasSubstr("it got 3 operands, but takes a, b"));
  EXPECT_THAT(applying("sun", {}), HasSubstr("there is no operation 'sun'"));
}

}  // namespace
}  // namespace hilo::test
