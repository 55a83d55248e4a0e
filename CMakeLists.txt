cmake_minimum_required(VERSION 3.21)
project(kernelpath LANGUAGES CXX)

set(under_pip OFF)
if(SKBUILD)
  set(under_pip ON)
endif()
option(KERNELPATH_PYTHON "Build the extension modules" ${under_pip})
option(KERNELPATH_HARNESS "Build the C++ benchmark harness" OFF)
option(KERNELPATH_WERROR "Treat warnings as errors" OFF)
option(KERNELPATH_SANITIZE "Build with the address and undefined-behaviour sanitizers" OFF)

# The same sources become one module for each instruction set. In a single binary the linker could
# hand an AVX-512 copy of an inline function to the baseline code.
set(all_sets baseline)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  list(APPEND all_sets avx2 avx512)
endif()
set(KERNELPATH_SETS all CACHE STRING "Instruction sets to build: a list, all, or native")
set(sets ${KERNELPATH_SETS})
if(sets STREQUAL "all")
  set(sets ${all_sets})
elseif(sets STREQUAL "native")
  try_run(failed compiled ${CMAKE_BINARY_DIR}/processor ${CMAKE_SOURCE_DIR}/cpp/processor/print.cpp
          RUN_OUTPUT_VARIABLE supported)
  if(failed OR NOT compiled)
    message(FATAL_ERROR "Could not ask this processor for its instruction sets")
  endif()
  string(REGEX MATCH "[a-z0-9]+$" sets "${supported}")
endif()
set(flags_avx2 -mavx2 -mfma)
if(MINGW) # GCC does not align Windows' stack for wide vectors
  list(APPEND flags_avx2 -Wa,-muse-unaligned-vector-move)
  add_link_options(-static)
endif()
set(flags_avx512 ${flags_avx2} -mavx512f -mavx512dq -mavx512vl -mavx512bw -mprefer-vector-width=512)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_INTERPROCEDURAL_OPTIMIZATION OFF)

find_package(Eigen3 3.4.1 EXACT CONFIG REQUIRED PATH_SUFFIXES cmeel.prefix/share/eigen3/cmake)
find_package(Threads REQUIRED)
# Elsewhere OpenMP would have to be bundled, or hidden from threadpoolctl by a static link. Without
# it, the core starts threads of its own.
if(CMAKE_SYSTEM_NAME STREQUAL "Linux")
  find_package(OpenMP COMPONENTS CXX)
endif()
if(KERNELPATH_PYTHON)
  find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
  find_package(pybind11 CONFIG REQUIRED)
  Python_add_library(_processor MODULE WITH_SOABI cpp/processor/module.cpp)
  install(TARGETS _processor DESTINATION kernelpath)
endif()
if(SKBUILD)
  get_target_property(eigen_headers Eigen3::Eigen INTERFACE_INCLUDE_DIRECTORIES)
  execute_process(
    COMMAND ${Python_EXECUTABLE} ${CMAKE_SOURCE_DIR}/cmake/licences.py ${eigen_headers} licences
    WORKING_DIRECTORY ${CMAKE_BINARY_DIR} COMMAND_ERROR_IS_FATAL ANY)
  install(DIRECTORY ${CMAKE_BINARY_DIR}/licences/ DESTINATION ${SKBUILD_METADATA_DIR}/licenses)
endif()

file(GLOB_RECURSE core_sources CONFIGURE_DEPENDS cpp/kernelpath/*.cpp)
file(GLOB binding_sources CONFIGURE_DEPENDS cpp/bindings/*.cpp)

# The solvers instantiate the same Eigen templates, so compiling them as one unit halves the time.
file(GLOB solver_sources cpp/kernelpath/solvers/*.cpp cpp/kernelpath/spectra/*.cpp)
set_source_files_properties(${solver_sources} PROPERTIES UNITY_GROUP solvers)

foreach(set IN LISTS sets)
  set(core core_${set})
  add_library(${core} STATIC ${core_sources})
  set_target_properties(${core} PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
  target_include_directories(${core} PUBLIC cpp)
  target_precompile_headers(${core} PRIVATE cpp/kernelpath/runtime/types.hpp)
  target_link_libraries(${core} PUBLIC Eigen3::Eigen Threads::Threads $<$<BOOL:${WIN32}>:ntdll>)
  if(OpenMP_CXX_FOUND)
    target_link_libraries(${core} PUBLIC OpenMP::OpenMP_CXX)
  endif()
  # Eigen's fast square root is a few units off in the last place, and wrong at denormals.
  target_compile_definitions(${core} PUBLIC EIGEN_DONT_PARALLELIZE EIGEN_MPL2_ONLY EIGEN_FAST_MATH=0)
  target_compile_options(${core} PUBLIC
    ${flags_${set}} -ffp-contract=fast -fno-math-errno -fopenmp-simd -Wall -Wextra
    # GCC 12 warns falsely inside its own AVX-512 headers.
    $<$<CXX_COMPILER_ID:GNU>:-Wno-maybe-uninitialized -Wno-uninitialized>
    $<$<BOOL:${KERNELPATH_WERROR}>:-Werror>)
  if(KERNELPATH_SANITIZE)
    set(sanitizers -fsanitize=address,undefined -fno-sanitize-recover=all)
    target_compile_options(${core} PUBLIC ${sanitizers} -O1 -g1 -UNDEBUG)
    target_link_options(${core} PUBLIC ${sanitizers})
  endif()

  if(KERNELPATH_PYTHON)
    pybind11_add_module(_core_${set} ${binding_sources})
    target_link_libraries(_core_${set} PRIVATE ${core})
    target_compile_definitions(_core_${set} PRIVATE KERNELPATH_MODULE=_core_${set})
    # Parsing pybind11 and Eigen once is most of the bindings' build time.
    set_target_properties(_core_${set} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
    install(TARGETS _core_${set} DESTINATION kernelpath)
  endif()
  if(KERNELPATH_HARNESS)
    add_executable(harness_${set} bench/harness/main.cpp)
    target_link_libraries(harness_${set} PRIVATE ${core})
  endif()
endforeach()
