# The loops are compiled once for each ISA (set of CPU instructions), each time as a module that
# exports nothing: two versions of one inline function in an image would break the one-definition rule.

# We use Eigen's internal vector functions, which change between its releases.
find_package(Eigen3 3.4.1 EXACT REQUIRED NO_MODULE)

set(known_isas baseline)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  list(APPEND known_isas avx2 avx512)
  set(avx2_flags -mavx2 -mfma -mf16c)
  set(avx512_flags ${avx2_flags} -mavx512f -mavx512bw -mavx512dq -mavx512vl
    -mprefer-vector-width=512)
endif()

set(isas ${HOSTNPU_KERNEL_LEVELS})
if(NOT isas)
  set(isas ${known_isas})
endif()
list(JOIN isas "," built)
target_compile_definitions(hostnpu_core PRIVATE HOSTNPU_KERNEL_LEVELS="${built}")

hostnpu_sources(loops loops)
# Eigen's sine and cosine turn this on for themselves, and GCC inlines nothing across a difference.
set_source_files_properties(loops/activation.cpp PROPERTIES
  COMPILE_OPTIONS $<$<CXX_COMPILER_ID:GNU>:-ftrapping-math>)
foreach(isa IN LISTS isas)
  if(NOT isa IN_LIST known_isas)
    message(FATAL_ERROR "HOSTNPU_KERNEL_LEVELS has '${isa}', but accepts: ${known_isas}")
  endif()
  set(module hostnpu_kernels_${isa})
  add_library(${module} MODULE ${loops})
  target_link_libraries(${module} PRIVATE hostnpu_core Eigen3::Eigen)
  target_compile_definitions(${module} PRIVATE EIGEN_DONT_PARALLELIZE EIGEN_NO_IO)
  # Integers wrap, as on the chip. A fused multiply-add rounds differently, so it is never implied.
  target_compile_options(${module} PRIVATE ${${isa}_flags} $<$<CONFIG:Release>:-O3>
    -fopenmp-simd -fvisibility=hidden
    -fwrapv -ffp-contract=off -fno-math-errno -fno-trapping-math -fno-strict-aliasing
    -Wno-ignored-attributes -Wno-int-in-bool-context $<$<CXX_COMPILER_ID:GNU>:-Wno-maybe-uninitialized -Wno-uninitialized>)
  # `omp simd` is only a request: an ISA may lack the vector instruction for some dtype.
  target_compile_options(${module} PRIVATE $<$<CXX_COMPILER_ID:Clang>:-Wno-pass-failed>)
  hostnpu_sdk_library(${module} EXPORTS nothing)
endforeach()
