# Programs that use the system's protobuf, Abseil, OpenSSL and zlib, and Tensorand in each way.
cmake_minimum_required(VERSION 3.20)
project(debian CXX)
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
foreach(package absl OpenSSL Protobuf Tensorand TensorandCore ZLIB)
  find_package(${package} REQUIRED)
endforeach()

add_library(own OBJECT main.cc allocator.cc tensorand/v1/tensor.proto)
protobuf_generate(TARGET own)
target_include_directories(own PRIVATE ${CMAKE_BINARY_DIR})
target_link_libraries(own PUBLIC
  absl::statusor OpenSSL::Crypto protobuf::libprotobuf ZLIB::ZLIB ${CMAKE_DL_LIBS})

add_executable(host)
target_link_libraries(host PRIVATE own)
# What it exports would take the place of a plug-in's symbols of the same names.
set_target_properties(host PROPERTIES ENABLE_EXPORTS ON)
install(TARGETS host)

function(use kind source)
  add_library(use_${kind} OBJECT ${source})
  target_link_libraries(use_${kind} PUBLIC Tensorand::${kind} ${ARGN})
  add_executable(direct_${kind})
  target_link_libraries(direct_${kind} PRIVATE own use_${kind})
  add_library(private_${kind} SHARED)
  target_link_libraries(private_${kind} PRIVATE use_${kind})
  add_executable(indirect_${kind})
  target_link_libraries(indirect_${kind} PRIVATE own -Wl,--no-as-needed private_${kind})
  set_target_properties(indirect_${kind} PROPERTIES INSTALL_RPATH $ORIGIN/../lib)
  install(TARGETS direct_${kind} private_${kind} indirect_${kind})
endfunction()

use(core ../guest/wrapper.cc)
use(client client.cc absl::statusor absl::time)
