# Nothing is compiled. Installing has pip put the packages, and any dependency that GNU Radio's Python lacks,
# under the prefix, and copies the block definitions to where Companion looks.
cmake_minimum_required(VERSION 3.20)
project(gr-sscsr-module LANGUAGES NONE)
enable_testing()
get_filename_component(ROOT "${CMAKE_CURRENT_SOURCE_DIR}/.." ABSOLUTE)

function(try_python candidate)
    execute_process(COMMAND "${candidate}" -c "from gnuradio import gr" RESULT_VARIABLE failed OUTPUT_QUIET ERROR_QUIET)
    if(NOT failed AND NOT PYTHON_EXECUTABLE)
        set(PYTHON_EXECUTABLE "${candidate}" CACHE FILEPATH "The Python that imports GNU Radio" FORCE)
    endif()
endfunction()

cmake_path(CONVERT "$ENV{PATH}" TO_CMAKE_PATH_LIST folders)
foreach(folder IN LISTS folders ITEMS /usr/bin "${ROOT}/.gnuradio/bin")
    if(NOT PYTHON_EXECUTABLE AND EXISTS "${folder}/python3")
        try_python("${folder}/python3")
    endif()
endforeach()
if(NOT PYTHON_EXECUTABLE)
    message(FATAL_ERROR "No Python imports GNU Radio. Install GNU Radio 3.10, or pass -DPYTHON_EXECUTABLE=...")
endif()
message(STATUS "GNU Radio's Python: ${PYTHON_EXECUTABLE}")

if(CMAKE_INSTALL_PREFIX_INITIALIZED_TO_DEFAULT AND DEFINED ENV{CONDA_PREFIX})
    set(CMAKE_INSTALL_PREFIX "$ENV{CONDA_PREFIX}" CACHE PATH "" FORCE)
endif()

install(CODE "
    execute_process(
        COMMAND [[${PYTHON_EXECUTABLE}]] [[${CMAKE_CURRENT_SOURCE_DIR}/cmake/install.py]] \"\${CMAKE_INSTALL_PREFIX}\"
        COMMAND_ERROR_IS_FATAL ANY)")
install(DIRECTORY grc/ DESTINATION share/gnuradio/grc/blocks FILES_MATCHING PATTERN "*.yml" PATTERN __pycache__ EXCLUDE)
install(DIRECTORY "${ROOT}/flowgraphs/" DESTINATION share/gnuradio/examples/sscsr FILES_MATCHING PATTERN "*.grc")

add_test(NAME blocks COMMAND "${ROOT}/run" test tests/blocks)
set_tests_properties(blocks PROPERTIES ENVIRONMENT "SSCSR_PYTHON=${PYTHON_EXECUTABLE}" TIMEOUT 3600)
