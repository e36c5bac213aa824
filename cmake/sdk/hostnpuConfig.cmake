# find_package(hostnpu) gives hostnpu::ascendcl, hostnpu::nnopbase, hostnpu::opapi,
# hostnpu::acl_dvpp_op and hostnpu::hccl. Each brings the headers and the libraries that it needs.
get_filename_component(hostnpu_PREFIX "${CMAKE_CURRENT_LIST_DIR}/../../.." ABSOLUTE)

function(_hostnpu_import library)
  if(TARGET hostnpu::${library})
    return()
  endif()
  add_library(hostnpu::${library} SHARED IMPORTED)
  set_target_properties(hostnpu::${library} PROPERTIES
    IMPORTED_LOCATION "${hostnpu_PREFIX}/lib64/lib${library}.so"
    IMPORTED_SONAME lib${library}.so
    INTERFACE_INCLUDE_DIRECTORIES "${hostnpu_PREFIX}/include"
    INTERFACE_LINK_LIBRARIES "${ARGN}")
endfunction()

_hostnpu_import(ascendcl)
_hostnpu_import(nnopbase hostnpu::ascendcl)
_hostnpu_import(opapi hostnpu::nnopbase)
_hostnpu_import(acl_dvpp_op hostnpu::nnopbase)
_hostnpu_import(hccl hostnpu::ascendcl)
