target_sources(hilo_objects PRIVATE
  matrix.cpp
  on_values.cpp
  portable.cpp
  routines.cpp
  rules.cpp)
