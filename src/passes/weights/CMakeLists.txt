target_sources(hilo_objects PRIVATE
  expose.cpp
  fixed_values.cpp
  orient.cpp
  split.cpp
  worth.cpp)
