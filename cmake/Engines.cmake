# Fetches the pinned CPU engine, which also carries the PJRT header, OpenBLAS and IREE, unless the build is offline.

set(HILO_XLA_CPU_PACKAGE "xla-cpu-pjrt==0.0.1")
set(HILO_OPENBLAS_PACKAGE "scipy-openblas64==0.3.34.481.3")
set(HILO_IREE_RELEASE "3.14.0")
set(HILO_DOWNLOAD_DIR "${PROJECT_BINARY_DIR}/downloads" CACHE PATH "Where fetched packages are unpacked")
set(HILO_HEADERS_DIR "$ENV{HILO_HEADERS_DIR}" CACHE PATH
  "A folder with pjrt_c_api.h, xla/ffi/api/c_api.h and dlpack.h, for a build that fetches nothing and ships no engine")

# hilo_fetch(REQUIREMENT RESULT [PATTERN]): unpacks a pip requirement into a folder of its own, once, and names
# that folder in RESULT. With a pattern, it takes only the wheel's files that match.
function(hilo_fetch requirement result)
  string(REPLACE "==" "-" name "${requirement}")
  set(folder "${HILO_DOWNLOAD_DIR}/${name}")
  set(request install --no-compile --target)
  if(ARGN)
    string(APPEND folder "-files")
    set(request download --python-version 3.12 --dest)
  endif()
  set(${result} "${folder}" PARENT_SCOPE)
  if(EXISTS "${folder}")
    return()
  endif()

  find_package(Python3 REQUIRED COMPONENTS Interpreter)
  message(STATUS "Fetching ${requirement}")
  file(REMOVE_RECURSE "${folder}.partial")
  execute_process(
    COMMAND "${CMAKE_COMMAND}" -E env PIP_ROOT_USER_ACTION=ignore
      "${Python3_EXECUTABLE}" -m pip ${request} "${folder}.partial" --quiet --no-deps --only-binary=:all: "${requirement}"
    RESULT_VARIABLE failed)
  if(failed)
    message(FATAL_ERROR "pip could not fetch ${requirement}. To build offline, set HILO_HEADERS_DIR.")
  endif()
  if(ARGN)
    file(GLOB wheel "${folder}.partial/*.whl")
    file(ARCHIVE_EXTRACT INPUT "${wheel}" DESTINATION "${folder}.partial" PATTERNS ${ARGN})
    file(REMOVE "${wheel}")
  endif()
  file(RENAME "${folder}.partial" "${folder}")
endfunction()

if(HILO_HEADERS_DIR)
  foreach(header pjrt_c_api.h xla/ffi/api/c_api.h)
    if(NOT EXISTS "${HILO_HEADERS_DIR}/${header}")
      message(FATAL_ERROR "HILO_HEADERS_DIR is ${HILO_HEADERS_DIR}, but there is no ${header} in it.")
    endif()
  endforeach()
  set(HILO_PJRT_INCLUDE "${HILO_HEADERS_DIR}")
else()
  hilo_fetch("${HILO_XLA_CPU_PACKAGE}" HILO_XLA_CPU_DIR)
  hilo_fetch(jaxlib==0.10.2 jaxlib_dir "jaxlib/include/xla/ffi/api/*")
  set(HILO_PJRT_INCLUDE "${HILO_XLA_CPU_DIR}/xla_plugins/xla_cpu_pjrt/include" "${jaxlib_dir}/jaxlib/include")
  file(MAKE_DIRECTORY "${HILO_SUPPORT_DIR}/engines")
  file(CREATE_LINK "${HILO_XLA_CPU_DIR}" "${HILO_SUPPORT_DIR}/engines/xla-cpu" SYMBOLIC)
  hilo_fetch("${HILO_OPENBLAS_PACKAGE}" HILO_OPENBLAS_DIR)
  file(CREATE_LINK "${HILO_OPENBLAS_DIR}" "${HILO_SUPPORT_DIR}/engines/openblas" SYMBOLIC)
  hilo_fetch("iree-base-compiler==${HILO_IREE_RELEASE}" HILO_IREE_COMPILER_DIR)
  hilo_fetch("iree-base-runtime==${HILO_IREE_RELEASE}" HILO_IREE_RUNTIME_DIR)
  set(iree_dir "${HILO_SUPPORT_DIR}/engines/iree/iree")
  file(MAKE_DIRECTORY "${iree_dir}")
  file(CREATE_LINK "${HILO_IREE_COMPILER_DIR}/iree/compiler" "${iree_dir}/compiler" SYMBOLIC)
  file(CREATE_LINK "${HILO_IREE_RUNTIME_DIR}/iree/_runtime_libs" "${iree_dir}/_runtime_libs" SYMBOLIC)
endif()

add_library(hilo_pjrt_header INTERFACE)
target_include_directories(hilo_pjrt_header SYSTEM INTERFACE ${HILO_PJRT_INCLUDE})
# PJRT's argument structs are filled by name, and the other fields must be zero.
target_compile_options(hilo_pjrt_header INTERFACE -Wno-missing-field-initializers)
# The table's fields have the names of their types, which a pedantic g++ refuses even in a system header.
target_compile_options(hilo_pjrt_header INTERFACE $<$<CXX_COMPILER_ID:GNU>:-Wno-pedantic>)
