target_sources(hilo_objects PRIVATE
  builtin.cpp
  container.cpp
  cursor.cpp
  decoder.cpp
  op_form.cpp
  reader.cpp
  shardy.cpp
  stablehlo.cpp
  upgrade.cpp)
