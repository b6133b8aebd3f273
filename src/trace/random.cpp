#include <algorithm>
#include <array>
#include <cmath>
#include <hilo/ops/creation.hpp>
#include <hilo/ops/elementwise.hpp>
#include <hilo/ops/indexing.hpp>
#include <hilo/ops/random.hpp>
#include <hilo/ops/reductions.hpp>
#include <hilo/ops/shapes.hpp>
#include <hilo/ops/sorting.hpp>
#include <numbers>

#include "trace/primitives.hpp"

namespace hilo::random {

using namespace tracing;

namespace {

using Block = std::array<Value, 2>;

// Threefry-2x32 with 20 rounds (Salmon, Moraes, Dror and Shaw, 2011), of each pair of counters. It is a loop
// of four rounds a step, the form that JAX gives XLA on the CPU.
Block threefry(const Value& key, const Block& counters) {
  constexpr std::uint32_t parity = 0x1bd11bda;
  const Value first = key[0];
  const Value second = key[1];
  Values initial{counters[0] + first, counters[1] + second, second, first ^ second ^ parity, first};
  for (const int rotation : {13, 15, 26, 6, 17, 29, 16, 24})
    initial.push_back(constant(rotation, DType::u32));

  const Values last = counted_loop(constant(0), 5, initial, [](const Values& state) {
    Values next(state.begin() + 1, state.end());
    const std::span schedule = std::span(next).subspan(2, 3);
    const std::span rotations = std::span(next).subspan(5);
    for (const Value& rotation : rotations.first(4)) {
      next[0] += next[1];
      next[1] = ((next[1] << rotation) | (next[1] >> (32 - rotation))) ^ next[0];
    }
    next[0] += schedule[0];
    next[1] += schedule[1] + astype(state[0] + 1, DType::u32);
    std::rotate(schedule.begin(), schedule.begin() + 1, schedule.end());
    std::rotate(rotations.begin(), rotations.begin() + 4, rotations.end());
    return next;
  });
  return {last[0], last[1]};
}

Value checked_key(const Operand& key) {
  require(key.type() == Type(DType::u32, {2}), "a key is 2xui32, as random::key makes it, not {}",
          key.type());
  return array_of(key);
}

/// The counter of each element is its position in the flattened array, with the high word first.
Block blocks(const Operand& key, const Dims& dims) {
  const auto count = static_cast<std::int64_t>(Type(DType::u32, dims).element_count());
  const Value positions = reshape(iota({count}, 0, count > UINT32_MAX ? DType::u64 : DType::u32), dims);
  const Value high = count > UINT32_MAX ? astype(positions >> 32, DType::u32) : zeros_like(positions);
  return threefry(checked_key(key), {high, astype(positions, DType::u32)});
}

Value integer_scalar(const Operand& number) {
  Value scalar = array_of(number);
  require(is_integer(scalar.dtype()) && scalar.rank() == 0, "it takes an integer scalar, not {}",
          scalar.type());
  return scalar;
}

struct FloatFormat {
  int fraction_bits;
  int least_exponent;
};

FloatFormat format_of(DType dtype) {
  if (dtype == DType::f16) return {10, -14};
  if (dtype == DType::bf16) return {7, -126};
  if (dtype == DType::f32) return {23, -126};
  require(dtype == DType::f64, "the type must be f16, bf16, f32 or f64, not {}", dtype);
  return {52, -1022};
}

Value parameter(const Operand& given, const Dims& dims, DType dtype) {
  Value value = array_of(given, dtype);
  require(broadcast_dims(value.dims(), dims) == dims, "{} does not broadcast to {}", value.type(),
          shown(dims));
  return value;
}

/// A bound of `randint`, as its nearest value in `dtype`.
Value clipped_bound(const Value& bound, DType dtype) {
  require_integers(bound.dtype(), "the bounds");
  return where(bound > highest_of(dtype), highest_of(dtype),
               where(bound < lowest_of(dtype), lowest_of(dtype), astype(bound, dtype)));
}

/// Two words reduced modulo the span, so that the bias is that of twice as many bits.
Value integers_between(const Operand& key, const Dims& dims, const Value& low, const Value& high,
                       DType dtype) {
  const int width = bit_width(dtype);
  const DType word = integer_type(false, width);
  const Value first = parameter(clipped_bound(low, dtype), dims, dtype);
  const Value end = parameter(clipped_bound(high, dtype), dims, dtype);
  const Value wrapped = where(end > first, astype(end - first, word) + (high > highest_of(dtype)), 1);
  const Value is_whole_range = wrapped == 0;
  const Value span = where(is_whole_range, 1, wrapped);
  const Value keys = split(key);
  const Value half_power = fmod(std::uint64_t{1} << (width / 2), span);
  const Value upper = fmod(bits(keys[0], dims, word), span) * fmod(half_power * half_power, span);
  const Value lower = bits(keys[1], dims, word);
  return first + astype(where(is_whole_range, lower, fmod(upper + fmod(lower, span), span)), dtype);
}

}  // namespace

Value key(const Operand& seed) {
  return operation("random::key", {seed}, [&] {
    const Value number = integer_scalar(seed);
    const Value high =
        bit_width(number.dtype()) == 64 ? astype(number >> 32, DType::u32) : constant(0, DType::u32);
    return stack({high, astype(number, DType::u32)});
  });
}

Value split(const Operand& key, std::int64_t count) {
  return operation("random::split", {key}, [&] {
    const Block words = blocks(key, {count});
    return stack({words[0], words[1]}, -1);
  });
}

Value fold_in(const Operand& key, const Operand& number) {
  return operation("random::fold_in", {key, number}, [&] {
    const Block words =
        threefry(checked_key(key), {constant(0, DType::u32), astype(integer_scalar(number), DType::u32)});
    return stack({words[0], words[1]});
  });
}

Value bits(const Operand& key, const Dims& dims, DType dtype) {
  return operation("random::bits", {key}, [&] {
    require(is_unsigned(dtype) && bit_width(dtype) >= 8,
            "the type must be unsigned, of 8 bits or more, not {}", dtype);
    const Block words = blocks(key, dims);
    return dtype == DType::u64 ? (astype(words[0], dtype) << 32) | words[1]
                               : astype(words[0] ^ words[1], dtype);
  });
}

Value uniform(const Operand& key, const Dims& dims, const Operand& low, const Operand& high, DType dtype) {
  return operation("random::uniform", {key, low, high}, [&] {
    // Random bits under the exponent of 1 give a float from 1 to 2.
    const int fraction_bits = format_of(dtype).fraction_bits;
    const int drawn = fraction_bits < 8 ? 8 : bit_width(dtype);
    const DType word = integer_type(false, bit_width(dtype));
    const Value fraction =
        astype(bits(key, dims, integer_type(false, drawn)), word) >> (drawn - fraction_bits);
    const Value unit = bitcast(fraction | bitcast(constant(1, dtype), word), dtype) - 1;
    const Value start = parameter(low, dims, dtype);
    return maximum(start, unit * (parameter(high, dims, dtype) - start) + start);
  });
}

Value randint(const Operand& key, const Dims& dims, const Operand& low, const Operand& high, DType dtype) {
  return operation("random::randint", {key, low, high}, [&] {
    require(is_integer(dtype), "the type must be an integer's, not {}", dtype);
    if (bit_width(dtype) >= 32) return integers_between(key, dims, array_of(low), array_of(high), dtype);
    const Value end = clip(clipped_bound(array_of(high), DType::i32), lowest_of(dtype),
                           astype(highest_of(dtype), DType::i32) + 1);
    return astype(integers_between(key, dims, clipped_bound(array_of(low), dtype), end, DType::i32), dtype);
  });
}

Value normal(const Operand& key, const Dims& dims, DType dtype) {
  return operation("random::normal", {key}, [&] {
    if (is_complex(dtype)) {
      const Value keys = split(key);
      const auto part = [&](int which) {
        return normal(keys[which], dims, real_type(dtype)) / std::numbers::sqrt2;
      };
      const Value real_part = part(0);
      return make_complex(real_part, part(1));
    }
    const double just_above_minus_one = std::ldexp(1, -format_of(dtype).fraction_bits - 1) - 1;
    return std::numbers::sqrt2 * erfinv(uniform(key, dims, just_above_minus_one, 1, dtype));
  });
}

Value truncated_normal(const Operand& key, const Dims& dims, const Operand& low, const Operand& high,
                       DType dtype) {
  return operation("random::truncated_normal", {key, low, high}, [&] {
    format_of(dtype);
    const Value start = parameter(low, dims, dtype);
    const Value end = parameter(high, dims, dtype);
    const Value least = erf(start / std::numbers::sqrt2);
    const Value drawn =
        std::numbers::sqrt2 * erfinv(uniform(key, dims, least, erf(end / std::numbers::sqrt2), dtype));
    const Value inside_start = nextafter(without_gradient(start), highest_of(dtype));
    return clip(drawn, inside_start, nextafter(without_gradient(end), lowest_of(dtype)));
  });
}

Value exponential(const Operand& key, const Dims& dims, DType dtype) {
  return operation("random::exponential", {key}, [&] { return -log1p(-uniform(key, dims, 0, 1, dtype)); });
}

Value gumbel(const Operand& key, const Dims& dims, DType dtype) {
  return operation("random::gumbel", {key}, [&] {
    return -log(-log(uniform(key, dims, std::ldexp(1, format_of(dtype).least_exponent), 1, dtype)));
  });
}

Value bernoulli(const Operand& key, const Dims& dims, const Operand& probability) {
  return operation("random::bernoulli", {key, probability}, [&] {
    const DType dtype = probability.is_number() ? DType::f32 : probability.type().dtype();
    const Value drawn = uniform(key, dims, 0, 1, dtype);
    return drawn < parameter(probability, dims, dtype);
  });
}

Value categorical(const Operand& key, const Operand& logits, std::int64_t axis) {
  return operation("random::categorical", {key, logits}, [&] {
    const Value scores = array_of(logits);
    return argmax(gumbel(key, scores.dims(), scores.dtype()) + scores, axis);
  });
}

Value permutation(const Operand& key, const Operand& x, std::int64_t axis) {
  return operation("random::permutation", {key, x}, [&] {
    const Value array = array_of(x);
    const std::int64_t size = array.dim(resolve_axis(axis, array.rank()));
    // Sorting by 32 random bits leaves ties, so longer axes are sorted several times.
    const auto rounds = static_cast<int>(
        std::ceil(3 * std::log(static_cast<double>(std::max<std::int64_t>(size, 1))) / std::log(UINT32_MAX)));
    Value order = arange(size, index_type(size));
    Value remaining = checked_key(key);
    for (int round = 0; round < rounds; ++round) {
      const Value keys = split(remaining);
      remaining = keys[0];
      order = take(order, argsort(bits(keys[1], {size})));
    }
    return take(array, order, axis);
  });
}

}  // namespace hilo::random
