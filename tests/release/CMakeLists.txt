cmake_minimum_required(VERSION 3.20)
project(released_sdk CXX)

find_package(Tensorand REQUIRED)
add_executable(released_sdk released_sdk.cc)
target_link_libraries(released_sdk PRIVATE Tensorand::client)
