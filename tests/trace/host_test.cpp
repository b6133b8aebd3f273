#include <gmock/gmock.h>

#include <algorithm>

#include "tracing.hpp"

namespace hilo::test {
namespace {

using testing::ElementsAre;

/// Binds "log", which notes its operands, and "double".
struct Host {
  std::vector<std::string> seen;

  JitOptions options() {
    const auto log = [this](HostCall& call) {
      std::string line(call.has_attribute("tag") ? call.text("tag") : "");
      for (const InputView& operand : call.operands()) line += to_string(operand.clone());
      seen.push_back(line);
    };
    const auto twice = [](HostCall& call) {
      std::ranges::transform(call.operand(0).values<float>(), call.result(0).values<float>().begin(),
                             [](float x) { return 2 * x; });
    };
    return {.callbacks = {{"log", log}, {"double", twice}}};
  }
};

void note(const char* tag, const Operand& x) { hook("log", {x}, {{"tag", tag}}); }
Value doubled(const Value& x) { return callback("double", {x}, {x.type()})[0]; }

TEST(HostOperations, KeepTheirOrderThroughLoopsAndBranches) {
  const auto function = [](const Value& x) {
    note("first ", x);
    Value y = fori_loop(
        0, 3,
        [](const Value& i, const Value& state) {
          note("turn ", i);
          cond(
              i == 1,
              [&] {
                note("odd ", state);
                return std::tuple();
              },
              [] { return std::tuple(); });
          return doubled(state);
        },
        x);
    note("last ", 7);
    return y;
  };
  Host host;
  EXPECT_EQ(text_of(jit(function, host.options())(pair_of(1, 2))), "[8, 16]");
  EXPECT_THAT(host.seen, ElementsAre("first [1, 2]", "turn 0", "turn 1", "odd [2, 4]", "turn 2", "last 7"));
}

TEST(HostOperations, SkipAnUnboundHookButNotACallback) {
  EXPECT_EQ(text_of(jit([](const Value& x) { return note("", x), x + 1; })(pair_of(1, 2))), "[2, 3]");
  const JitOptions other{.callbacks = {{"other", [](HostCall&) {}}}};
  EXPECT_THAT([&] { jit(doubled, other)(pair_of(1, 2)); },
              testing::ThrowsMessage<Error>(testing::HasSubstr("double")));
}

TEST(HostOperations, DropOnlyPureCallsThatAreUnused) {
  const auto function = [](const Value& x) {
    callback("log", {x}, {Type(DType::f32, {0})}, {.config = {{"tag", "pure "}}});
    callback("log", {x}, {Type(DType::f32, {0})}, {.config = {{"tag", "ordered "}}, .ordered = true});
    return x;
  };
  Host host;
  jit(function, host.options())(pair_of(1, 2));
  EXPECT_THAT(host.seen, ElementsAre("ordered [1, 2]"));
}

TEST(HostOperations, HappenOnceUnderADerivative) {
  const auto loss = [](const Value& x) {
    const auto step = [](const Value& state, const Value& item) {
      note("step ", state);
      return std::pair(state * item, std::tuple());
    };
    const Value product = scan(step, 1.0F, x).first;
    return cond(
        product > 0, [&] { return note("positive ", product), product * product; }, [&] { return -product; });
  };
  const auto check = [](const auto& function, std::string_view expected) {
    Host host;
    EXPECT_EQ(text_of(jit(function, host.options())(pair_of(2, 3))), expected);
    EXPECT_THAT(host.seen, ElementsAre("step 1", "step 2", "positive 6"));
  };
  check(grad(loss), "[36, 24]");
  check([&](const Value& x) { return jvp(loss, x, ones_like(x)).second; }, "60");
  check(grad([&](const Value& x) { return sum(grad(loss)(x)); }), "[42, 32]");
}

TEST(HostOperations, TakeADerivativeFromACustomRule) {
  const auto with_rule = custom_vjp(doubled, [](const Value&, const Value&, const Value& cotangent) {
    note("back ", cotangent);
    return doubled(cotangent);
  });
  Host host;
  const auto loss = [&](const Value& x) { return sum(square(with_rule(x))); };
  EXPECT_EQ(text_of(jit(grad(loss), host.options())(pair_of(1, 2))), "[8, 16]");
  EXPECT_THAT(host.seen, ElementsAre("back [4, 8]"));
  EXPECT_TRUE(fails_with(ErrorCode::unsupported, {"hilo.callback", "custom_vjp"},
                         [] { trace(grad([](const Value& x) { return sum(doubled(x)); }), pair_type); }));
}

TEST(HostOperations, AreCalledForEachMemberOfABatch) {
  const auto function = [](const Value& x) {
    note("shared ", 0);
    cond(x > 1, [&] { return note("large ", x), std::tuple(); }, [] { return std::tuple(); });
    note("member ", x);
    return doubled(x);
  };
  Host host;
  EXPECT_EQ(text_of(jit(vmap(function), host.options())(pair_of(1, 2))), "[2, 4]");
  EXPECT_THAT(host.seen, ElementsAre("shared 0", "large 2", "member 1", "member 2"));
}

TEST(HostOperations, FeedOnSeveralChannels) {
  const auto totals = [] {
    const auto step = [](const std::pair<Value, Value>& state) {
      const Values item = infeed({pair_type, Type(DType::boolean)});
      const Value total = state.first + sum(item[0]) * infeed({scalar_type}, 5)[0];
      outfeed({total});
      vmap([](const Value& x) { return outfeed({x}, 9), x; })(item[0]);
      return std::pair(total, item[1]);
    };
    return while_loop([](const auto& state) { return state.second; }, step, std::pair(0.0F, true)).first;
  };
  const hilo::Run run = cpu().compile(trace(totals)).submit();
  for (const bool more : {true, false}) {
    run.infeed().push({pair_of(1, 2).read(), Tensor::scalar(more)});
    run.infeed(5).push({Tensor::scalar(more ? 1.0F : 10.0F)});
  }
  const auto drained = [&](std::int64_t channel) {
    std::string text;
    while (const auto item = run.outfeed(channel).pop()) text += to_string(item->front()) + ";";
    return text;
  };
  EXPECT_EQ(drained(9), "1;2;1;2;");
  EXPECT_EQ(drained(0), "3;33;");
  EXPECT_EQ(text_of(run.results()), "33");
}

TEST(HostOperations, CallAKernelWithLayoutsAndAliases) {
  register_kernel("bump_second", [](HostCall& call) {
    call.result(1).values<float>()[1] += static_cast<float>(call.real("by"));
    call.result(0).values<float>()[0] = call.operand(0).values<float>()[2];
  });
  const Buffer matrix = cpu().upload<float>({1, 2, 3, 4}, {2, 2});
  const auto typed = [](const Value& x) {
    return custom_call("bump_second", {x, x}, {scalar_type, x.type()},
                       {.config = {{"by", 10.0}},
                        .operand_layouts = {{0, 1}, {0, 1}},
                        .result_layouts = {{}, {0, 1}},
                        .aliases = {{1, 1}}});
  };
  const auto by_name = [](const Value& x) {
    return apply_operation("custom_call", {x, x},
                           {{"target", "bump_second"},
                            {"results", "f32 2x2xf32"},
                            {"config.by", 10.0},
                            {"operand_layouts", Dims{0, 1, 0, 1}},
                            {"result_layouts", Dims{0, 1}},
                            {"aliases", Dims{1, 1}}});
  };
  EXPECT_EQ(text_of(jit(typed)(matrix)), "2 [[1, 2], [13, 4]]");
  EXPECT_EQ(text_of(jit(by_name)(matrix)), "2 [[1, 2], [13, 4]]");
  EXPECT_EQ(text_of(matrix), "[[1, 2], [3, 4]]");
}

TEST(HostOperations, AreReachedByName) {
  const auto echo = [] {
    const Values item = apply_operation("infeed", {}, {{"types", "2xf32"}, {"channel", 2}});
    apply_operation("hook", item, {{"name", "log"}, {"config.tag", "got "}});
    apply_operation("outfeed", apply_operation("callback", item, {{"name", "double"}, {"results", "2xf32"}}));
    return std::tuple();
  };
  Host host;
  const hilo::Run run =
      cpu().compile(trace(echo)).submit(std::vector<Buffer>(), {.callbacks = host.options().callbacks});
  run.infeed(2).push({pair_of(1, 2).read()});
  EXPECT_EQ(to_string(run.outfeed().pop().value().front()), "[2, 4]");
  run.wait();
  EXPECT_THAT(host.seen, ElementsAre("got [1, 2]"));
}

TEST(HostOperations, FailRatherThanWaitForAFeedUnderJit) {
  Host host;
  const auto starved = jit([](const Value& x) { return x + infeed({pair_type})[0]; }, host.options());
  EXPECT_TRUE(fails_with(ErrorCode::cancelled, {"queues"}, [&] { starved(pair_of(1, 2)); }));
}

TEST(HostOperations, RefuseWhatIsWrongAtTheCall) {
  const auto refuses = [](std::string_view words, const std::function<void(const Value&)>& work) {
    return is_refused({"host_test.cpp", words},
                      [&] { trace([&](const Value& x) { return work(x), x; }, pair_type); });
  };
  EXPECT_TRUE(refuses("static shape", [](const Value& x) { callback("f", {x}, {Type::parse("?xf32")}); }));
  EXPECT_TRUE(refuses("Hilo's own", [](const Value& x) { hook("f", {x}, {{"name", "g"}}); }));
  EXPECT_TRUE(refuses("negative", [](const Value&) { infeed({pair_type}, -1); }));
  EXPECT_TRUE(
      refuses("each axis", [](const Value& x) { custom_call("k", {x}, {}, {.operand_layouts = {{1}}}); }));
  EXPECT_TRUE(
      refuses("alias", [](const Value& x) { custom_call("k", {x}, {scalar_type}, {.aliases = {{0, 0}}}); }));
  EXPECT_TRUE(refuses("opaque", [](const Value& x) { custom_call("k", {x}, {}, {.opaque = "bytes"}); }));
}

}  // namespace
}  // namespace hilo::test
