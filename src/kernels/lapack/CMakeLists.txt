target_sources(hilo_objects PRIVATE
  call.cpp
  general_eigen.cpp
  hermitian.cpp
  numbers.cpp
  openblas.cpp
  perturbed_gtsv.cpp
  qr.cpp
  solve.cpp
  svd.cpp
  targets.cpp
  tiny.cpp
  untyped.cpp)
