cmake_minimum_required(VERSION 3.16)
project(all_to_all CXX)

find_package(pitot 0.1 REQUIRED)
add_executable(all_to_all all_to_all.cpp)
target_link_libraries(all_to_all PRIVATE pitot::transfer)
