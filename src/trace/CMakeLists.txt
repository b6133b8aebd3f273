target_sources(hilo_objects PRIVATE
  axes.cpp
  binary.cpp
  context.cpp
  creation.cpp
  einsum.cpp
  main_function.cpp
  operands.cpp
  operation.cpp
  primitives.cpp
  products.cpp
  promotion.cpp
  reductions.cpp
  shapes.cpp
  tree.cpp
  unary.cpp
  value.cpp)
