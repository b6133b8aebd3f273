// OpenBLAS under callers that it is not made for: very many, on short stacks, or still there at exit.

#include <pthread.h>

#include <atomic>
#include <latch>
#include <thread>

#include "kernels/custom_call.hpp"
#include "kernels/lapack/fortran.hpp"
#include "support/support.hpp"

namespace hilo::test {
namespace {

using kernels::lapack::Int;
using kernels::lapack::lapack;
using kernels::lapack::Routine;
using kernels::lapack::with_openblas;

// min(i, j) + 1 is the product of two triangles of ones, so each of its factors is all ones.
std::vector<double> staircase(Int n) {
  std::vector<double> matrix;
  matrix.reserve(n * n);
  for (Int at = 0; at < n * n; ++at) matrix.push_back(static_cast<double>(std::min(at / n, at % n) + 1));
  return matrix;
}

bool factors_to_ones(Int n) {
  std::vector<double> matrix = staircase(n);
  std::vector<Int> pivots(static_cast<std::size_t>(n));
  return lapack<double>(Routine::getrf, n, n, matrix.data(), n, pivots.data()) == 0 &&
         std::ranges::count(matrix, 1.0) == n * n;
}

void on_threads(std::size_t count, std::size_t stack_size, std::function<void()> work) {
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, stack_size);
  const auto entry = [](void* task) -> void* {
    (*static_cast<std::function<void()>*>(task))();
    return nullptr;
  };
  std::vector<pthread_t> threads(count);
  for (pthread_t& thread : threads) ASSERT_EQ(pthread_create(&thread, &attributes, entry, &work), 0);
  for (const pthread_t thread : threads) pthread_join(thread, nullptr);
  pthread_attr_destroy(&attributes);
}

TEST(LapackCallers, MoreThanOpenBlasHasBuffersForTakeTurns) {
  constexpr int callers = 160;
  std::latch all_started(callers);
  std::atomic<int> inside = 0;
  on_threads(callers, 8 << 20, [&] {
    all_started.arrive_and_wait();
    with_openblas(48, 2, [&] {
      EXPECT_LE(++inside, 32);
      std::this_thread::sleep_for(std::chrono::milliseconds(20));
      EXPECT_TRUE(factors_to_ones(48));
      --inside;
    });
  });
}

TEST(LapackCallers, AShortStackIsNotOverrun) {
  for (const std::size_t kibibytes : {192, 320, 1024, 6400}) {
    on_threads(1, kibibytes << 10, [] {
      for (const Int n : {32, 900}) with_openblas(n, 2, [&] { EXPECT_TRUE(factors_to_ones(n)); });
    });
  }
}

TEST(LapackCallers, ConcurrentRunsEachGetTheRightResult) {
  for (const Dims& dims : {Dims{400, 6, 6}, Dims{40, 24, 24}, Dims{1, 220, 220}}) {
    const Type matrices(DType::f64, dims);
    const Executable factor =
        CustomCall{"lapack_dgetrf_ffi",
                   {matrices},
                   {matrices, Type(DType::i32, {dims[0], dims[1]}), Type(DType::i32, {dims[0]})}}
            .compile();
    const std::vector<double> one = staircase(dims[1]);
    std::vector<double> all;
    for (Int i = 0; i < dims[0]; ++i) all.insert(all.end(), one.begin(), one.end());
    const Buffer input = Device::open("xla:cpu").upload(Tensor::of<double>(all, dims));
    on_threads(12, 512 << 10, [&] {
      for (int round = 0; round < 4; ++round) {
        const Tensor result = factor(input).at(0).view();
        EXPECT_EQ(std::ranges::count(result.values<double>(), 1.0), std::ssize(all));
      }
    });
  }
}

[[noreturn]] void exit_while_openblas_works() {
  static std::atomic<bool> has_begun = false;
  std::thread([] {
    with_openblas(500, 2, [] {
      has_begun = true;
      for (int round = 0; round < 10; ++round) factors_to_ones(500);
      std::fputs("the call has ended", stderr);
    });
  }).detach();
  while (!has_begun) std::this_thread::yield();
  std::exit(0);
}

TEST(LapackCallers, ExitWaitsForACallInProgress) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  EXPECT_EXIT(exit_while_openblas_works(), testing::ExitedWithCode(0), "the call has ended");
}

}  // namespace
}  // namespace hilo::test
