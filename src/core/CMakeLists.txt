target_sources(hilo_objects PRIVATE
  bytes.cpp
  dtype.cpp
  elements.cpp
  error.cpp
  files.cpp
  float_codec.cpp
  layout.cpp
  tensor.cpp
  tensor_compare.cpp
  tensor_parse.cpp
  tensor_print.cpp
  text.cpp
  type.cpp
  version.cpp)

set_property(SOURCE version.cpp TARGET_DIRECTORY hilo_objects
  PROPERTY COMPILE_DEFINITIONS HILO_VERSION="${PROJECT_VERSION}")
