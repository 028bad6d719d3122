cmake_minimum_required(VERSION 3.20)
project(gr-sscsr LANGUAGES NONE)
enable_testing()
add_subdirectory(gr-sscsr)
