target_sources(hilo_objects PRIVATE
  adapt.cpp
  complex_arrays.cpp
  complex_functions.cpp
  conversions.cpp
  drop_annotations.cpp
  fourier.cpp
  gaps.cpp
  indexing.cpp
  narrow_integers.cpp
  plain_boundary.cpp
  products.cpp
  real_functions.cpp
  sorting.cpp
  spirv_arithmetic.cpp
  spirv_arrays.cpp
  triangular.cpp
  windows.cpp)
