# find_package(Tensorand) gives the target Tensorand::client.
get_filename_component(_tensorand "${CMAKE_CURRENT_LIST_DIR}/../../.." ABSOLUTE)

if(NOT TARGET Tensorand::client)
  # The SDK's types include those of its own Abseil, whose inline functions call these.
  file(GLOB _tensorand_abseil "${_tensorand}/lib/libtensorand_absl_*")
  # A project that has no Abseil may include the SDK's by the usual names.
  set(_tensorand_lends "$<NOT:$<OR:$<TARGET_EXISTS:absl::base>,$<BOOL:${Tensorand_OWN_ABSEIL}>>>")

  add_library(Tensorand::client SHARED IMPORTED)
  set_target_properties(Tensorand::client PROPERTIES
    IMPORTED_LOCATION "${_tensorand}/lib/libtensorand.so"
    INTERFACE_COMPILE_DEFINITIONS "$<${_tensorand_lends}:TENSORAND_LENDS_ABSEIL>"
    INTERFACE_COMPILE_FEATURES cxx_std_20
    INTERFACE_INCLUDE_DIRECTORIES
      "${_tensorand}/include;$<${_tensorand_lends}:${_tensorand}/include/tensorand/lent>"
    INTERFACE_LINK_LIBRARIES "${_tensorand_abseil}"
    # CMake's own search path would be removed by `cmake --install`.
    INTERFACE_LINK_OPTIONS "LINKER:-rpath,${_tensorand}/lib")
endif()
