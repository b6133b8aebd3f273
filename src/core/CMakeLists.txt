target_sources(hilo_objects PRIVATE
  bytes.cpp
  dtype.cpp
  error.cpp
  files.cpp
  float_codec.cpp
  layout.cpp
  tensor.cpp
  text.cpp
  type.cpp
  version.cpp)

set_property(SOURCE version.cpp TARGET_DIRECTORY hilo_objects
  PROPERTY COMPILE_DEFINITIONS HILO_VERSION="${PROJECT_VERSION}")
