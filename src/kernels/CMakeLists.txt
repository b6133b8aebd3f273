target_sources(hilo_objects PRIVATE
  built_in.cpp
  legacy.cpp
  registry.cpp
  special_functions.cpp)

add_subdirectory(fused)
add_subdirectory(lapack)
