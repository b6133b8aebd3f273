#include <hilo/api.hpp>

const char* hilo::version() noexcept { return HILO_VERSION; }
