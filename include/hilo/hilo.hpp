#pragma once

#include <hilo/api.hpp>
#include <hilo/buffer.hpp>
#include <hilo/cache.hpp>
#include <hilo/device.hpp>
#include <hilo/dtype.hpp>
#include <hilo/engines.hpp>
#include <hilo/error.hpp>
#include <hilo/event.hpp>
#include <hilo/executable.hpp>
#include <hilo/memory.hpp>
#include <hilo/options.hpp>
#include <hilo/program.hpp>
#include <hilo/run.hpp>
#include <hilo/signature.hpp>
#include <hilo/tensor.hpp>
#include <hilo/type.hpp>
