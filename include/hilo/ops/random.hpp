// Random numbers from threefry keys. For the same key, each function draws what its namesake in jax.random
// does. A key is two u32, as `jax.random.key_data` gives them. Use one once: `split` it for more.
#pragma once

#include <cstdint>
#include <hilo/value.hpp>

namespace hilo::random {

/// From an integer scalar.
HILO_API Value key(const Operand& seed);
/// `count` new keys, as the rows of one array.
HILO_API Value split(const Operand& key, std::int64_t count = 2);
/// A new key for each value of the integer scalar, of which 32 bits count.
HILO_API Value fold_in(const Operand& key, const Operand& number);

/// Of an unsigned type of 8 bits or more.
HILO_API Value bits(const Operand& key, const Dims& dims, DType dtype = DType::u32);
/// From `low`, up to and without `high`. Here and below, the parameters are broadcast to `dims`.
HILO_API Value uniform(const Operand& key, const Dims& dims, const Operand& low = 0, const Operand& high = 1,
                       DType dtype = DType::f32);
HILO_API Value randint(const Operand& key, const Dims& dims, const Operand& low, const Operand& high,
                       DType dtype = DType::i32);
HILO_API Value normal(const Operand& key, const Dims& dims, DType dtype = DType::f32);
HILO_API Value truncated_normal(const Operand& key, const Dims& dims, const Operand& low, const Operand& high,
                                DType dtype = DType::f32);
HILO_API Value exponential(const Operand& key, const Dims& dims, DType dtype = DType::f32);
HILO_API Value gumbel(const Operand& key, const Dims& dims, DType dtype = DType::f32);
/// Booleans. A probability that is a number is taken as f32.
HILO_API Value bernoulli(const Operand& key, const Dims& dims, const Operand& probability);
/// An index along `axis`, drawn by the softmax of `logits`.
HILO_API Value categorical(const Operand& key, const Operand& logits, std::int64_t axis = -1);
/// `x`, with its slices along `axis` in a random order.
HILO_API Value permutation(const Operand& key, const Operand& x, std::int64_t axis = 0);

}  // namespace hilo::random
