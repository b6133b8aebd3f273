target_sources(hilo_objects PRIVATE
  array_file.cpp
  bundle.cpp
  byte_source.cpp
  npy.cpp
  safetensors.cpp
  save_arrays.cpp
  zip.cpp)
