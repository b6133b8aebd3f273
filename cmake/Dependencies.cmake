# Small libraries that are private to the implementation. All are header-only or linked in statically, so
# that libhilo needs only libc and libstdc++.

find_package(Threads REQUIRED)
find_package(nlohmann_json 3.11 REQUIRED)
find_path(HILO_FLATBUFFERS_INCLUDE flatbuffers/table.h REQUIRED)
find_path(HILO_FMT_INCLUDE fmt/core.h REQUIRED)
find_path(HILO_PROTOZERO_INCLUDE protozero/pbf_reader.hpp REQUIRED)
find_path(HILO_XXHASH_INCLUDE xxhash.h REQUIRED)
# Debian builds this archive for executables. It links into libhilo because libhilo hides its symbols.
find_library(HILO_ZLIB_LIBRARY libz.a REQUIRED)

add_library(hilo_dependencies INTERFACE)
target_include_directories(hilo_dependencies SYSTEM INTERFACE
  "${HILO_FLATBUFFERS_INCLUDE}" "${HILO_FMT_INCLUDE}" "${HILO_PROTOZERO_INCLUDE}" "${HILO_XXHASH_INCLUDE}")
target_link_libraries(hilo_dependencies INTERFACE
  Threads::Threads nlohmann_json::nlohmann_json "${HILO_ZLIB_LIBRARY}" ${CMAKE_DL_LIBS})
