target_sources(hilo_objects PRIVATE
  access.cpp
  activation.cpp
  arithmetic.cpp
  attention.cpp
  dependence.cpp
  epilogue.cpp
  fuse.cpp
  normal_form.cpp
  norms.cpp
  products.cpp
  rewriter.cpp
  scalars.cpp
  simplify.cpp
  softmax.cpp
  transposes.cpp
  unroll_layers.cpp
  windows.cpp)
