// Discrete Fourier transforms, scaled as in NumPy. `lengths`, if given, has one for each axis: the signal is
// cut or padded with zeros to it. Results are c128 or f64 for 64-bit parts, else c64 or f32.
#pragma once

#include <hilo/value.hpp>

namespace hilo {

HILO_API Value fft(const Operand& x, const Axes& axes = -1, const Dims& lengths = {});
HILO_API Value ifft(const Operand& x, const Axes& axes = -1, const Dims& lengths = {});
/// Of a real signal: the last of the axes keeps `length / 2 + 1` frequencies.
HILO_API Value rfft(const Operand& x, const Axes& axes = -1, const Dims& lengths = {});
/// The inverse of `rfft`. By default the signal's last length is even.
HILO_API Value irfft(const Operand& x, const Axes& axes = -1, const Dims& lengths = {});

}  // namespace hilo
