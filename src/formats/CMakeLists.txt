target_sources(hilo_objects PRIVATE
  array_file.cpp
  bundle.cpp
  bundle_manifest.cpp
  byte_source.cpp
  chrome_trace.cpp
  flat_table.cpp
  jax_export.cpp
  jax_export_schema.cpp
  npy.cpp
  safetensors.cpp
  save_arrays.cpp
  stored_array.cpp
  vmfb.cpp
  weights.cpp
  zip.cpp)
