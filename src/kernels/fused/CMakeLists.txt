target_sources(hilo_objects PRIVATE
  arguments.cpp
  attention.cpp
  attention_call.cpp
  convolution.cpp
  image.cpp
  linear.cpp
  norms.cpp
  pack.cpp
  pooling.cpp
  product.cpp
  targets.cpp
  winograd.cpp
  work.cpp)

if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  target_sources(hilo_objects PRIVATE vector/avx2.cpp vector/avx512.cpp)
  # These are optimised in every kind of build, and round only where the source says so. Sanitizers would make
  # them compile for minutes; they see the same source in the tests' emulation.
  set(vector_options -O2 -ffp-contract=off -fno-math-errno -fno-sanitize=all -mavx2 -mfma)
  set_property(SOURCE vector/avx2.cpp TARGET_DIRECTORY hilo_objects PROPERTY COMPILE_OPTIONS ${vector_options})
  set_property(SOURCE vector/avx512.cpp TARGET_DIRECTORY hilo_objects PROPERTY COMPILE_OPTIONS
    ${vector_options} -mavx512f -mavx512bw -mavx512dq -mavx512vl -mavx512bf16)
endif()
