target_sources(hilo_objects PRIVATE
  adapt.cpp
  drop_annotations.cpp
  plain_boundary.cpp)
