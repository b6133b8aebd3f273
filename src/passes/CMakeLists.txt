target_sources(hilo_objects PRIVATE
  specialize.hpp
  specialize_dimensions.cpp)
