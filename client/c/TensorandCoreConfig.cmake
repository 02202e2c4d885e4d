# find_package(TensorandCore) gives Tensorand::core and Tensorand::core_static, and where it is
# installed, Tensorand::core_cuda.
get_filename_component(_tensorand "${CMAKE_CURRENT_LIST_DIR}/../../.." ABSOLUTE)

function(_tensorand_import name kind file)
  if(NOT TARGET Tensorand::${name} AND EXISTS "${_tensorand}/lib/${file}")
    add_library(Tensorand::${name} ${kind} IMPORTED)
    set_target_properties(Tensorand::${name} PROPERTIES
      IMPORTED_LOCATION "${_tensorand}/lib/${file}"
      INTERFACE_INCLUDE_DIRECTORIES "${_tensorand}/include"
      INTERFACE_LINK_LIBRARIES "${ARGN}")
    if(kind STREQUAL "SHARED")
      # CMake's own search path would be removed by `cmake --install`.
      target_link_options(Tensorand::${name} INTERFACE "LINKER:-rpath,${_tensorand}/lib")
    endif()
  endif()
endfunction()

_tensorand_import(core SHARED libtensorand_core.so)
_tensorand_import(core_static STATIC libtensorand_core.a -pthread m)
_tensorand_import(core_cuda SHARED libtensorand_core_cuda.so)
