# Derives everything routine about the operators from their declarations in csrc/ops/*.cmake: the C
# headers, both entry points, the data behind the checks and the support table, and the prototypes
# of the plans. It is written in CMake so that the SDK builds without Python.
#
#   operator(<C name> "<parameters>" "<summary>"
#     DTYPES <sets>                of every tensor, scalar and dtype with no list of its own
#     [FORMULA "<name>(<inputs>)"] writes the plan: an elementwise formula in its inputs' common type
#     [FLOATING]                   that type is FLOAT where the inputs are integers
#     [PREDICATE]                  the formula gives true or false
#     [HEADER <stem>]              aclnnop/aclnn_<stem>.h; by default the name in snake case
#     [DOCUMENTED]                 dtypes and ranks are the vendor's: past them is no host route
#     [ABSENT_ON <families>]
#     [RANKS <name>=<n>[..<m>] ...]
#     [CONTIGUOUS <name>=<sets> ...]
#     [IMAGES]                     formats NCHW and NHWC only
#     [ASSUMED <what no source confirms>])
#
# A parameter is `[out|inout] <type>[?] <name>[: <sets>]`, where `?` allows null. <sets> joins the
# names in `dtypes` of base/dtype.h with `|` or `-`, without their k: Base|BFloat16.

# C type of an input; type that the plan takes; Kind; member of api::Call that converts it.
set(type_Tensor "const aclTensor*" "const Tensor&" Tensor tensor)
set(type_Tensor_optional "const aclTensor*" "const OptionalTensor&" Tensor optional_tensor)
set(type_TensorList "const aclTensorList*" "const TensorList&" TensorList tensor_list)
set(type_Scalar "const aclScalar*" "const Scalar&" Scalar scalar)
set(type_Scalar_optional "const aclScalar*" "const std::optional<Scalar>&" Scalar optional_scalar)
set(type_IntArray "const aclIntArray*" "std::span<const int64_t>" IntArray int_array)
set(type_IntArray_optional ${type_IntArray})
set(type_BoolArray "const aclBoolArray*" "const std::vector<bool>&" BoolArray bool_array)
set(type_String "char*" "std::string_view" String string)
set(type_DType "aclDataType" "DType" DType dtype)
foreach(number bool int8_t int64_t float double)
  set(type_${number} ${number} ${number} Number none)
endforeach()

function(snake_case variable name)
  string(REGEX REPLACE "([A-Z])([A-Z][a-z])" "\\1_\\2" name ${name})
  string(REGEX REPLACE "([a-z0-9])([A-Z])" "\\1_\\2" name ${name})
  string(TOLOWER ${name} name)
  set(${variable} ${name} PARENT_SCOPE)
endfunction()

function(dtype_expression variable sets)
  string(REGEX REPLACE "([A-Za-z0-9]+)" "dtypes::k\\1" sets "${sets}")
  set(${variable} "${sets}" PARENT_SCOPE)
endfunction()

# Adds to the body of a generated file.
function(emit file)
  set_property(GLOBAL APPEND PROPERTY generated_files ${file})
  math(EXPR last "${ARGC} - 1")
  foreach(index RANGE 1 ${last})
    set_property(GLOBAL APPEND_STRING PROPERTY body_${file} "${ARGV${index}}")
  endforeach()
endfunction()

# Appends one parameter to the caller's lists: c_parameters, plan_parameters, rows, checked, passed.
macro(read_parameter text)
  if(NOT "${text}" MATCHES "^ *(out |inout )?([A-Za-z0-9_]+)(\\?)? ([A-Za-z0-9]+)(: *([^ ]+))? *$")
    message(FATAL_ERROR "${name}: cannot read the parameter '${text}'")
  endif()
  set(direction "${CMAKE_MATCH_1}")
  set(type type_${CMAKE_MATCH_2})
  set(parameter ${CMAKE_MATCH_4})
  set(sets "${CMAKE_MATCH_6}")
  set(optional false)
  if(CMAKE_MATCH_3)
    set(optional true)
    string(APPEND type _optional)
  endif()
  if(NOT DEFINED ${type})
    message(FATAL_ERROR "${name}: the parameter '${text}' has an unknown type")
  endif()
  list(GET ${type} 0 c_type)
  list(GET ${type} 1 plan_type)
  list(GET ${type} 2 kind)
  list(GET ${type} 3 converter)

  set(access Read)
  if(direction)
    string(REPLACE "const " "" c_type "${c_type}")
    string(REPLACE "out " Write access "${direction}")
    string(REPLACE "in" Read access "${access}")
  endif()
  if(NOT sets AND kind MATCHES "Tensor|Scalar|DType")
    set(sets ${arg_DTYPES})
    if(kind STREQUAL Scalar AND NOT arg_DOCUMENTED)
      set(sets "Base|BFloat16")
    endif()
  endif()
  dtype_expression(dtypes "${sets}")
  set(contiguous "")
  if(";${arg_CONTIGUOUS};" MATCHES ";${parameter}=([^;]+);")
    dtype_expression(contiguous "${CMAKE_MATCH_1}")
  endif()
  set(ranks "0, kMaxRank")
  if(";${arg_RANKS};" MATCHES ";${parameter}=([0-9])\\.\\.([0-9]);")
    set(ranks "${CMAKE_MATCH_1}, ${CMAKE_MATCH_2}")
  elseif(";${arg_RANKS};" MATCHES ";${parameter}=([0-9]);")
    set(ranks "${CMAKE_MATCH_1}, ${CMAKE_MATCH_1}")
  endif()

  list(LENGTH c_parameters index)
  snake_case(plan_name ${parameter})
  if(direction)
    set(output ${plan_name})
  endif()
  list(APPEND c_parameters "${c_type} ${parameter}")
  list(APPEND plan_parameters "${plan_type} ${plan_name}")
  string(APPEND rows "    {\"${parameter}\", \"${c_type}\", Kind::${kind}, Access::${access}, "
    "${optional}, {${dtypes}}, {${contiguous}}, ${ranks}},\n")
  if(kind STREQUAL Number)
    list(APPEND checked "{}")
    list(APPEND passed ${parameter})
  else()
    list(APPEND checked "Argument(${parameter})")
    list(APPEND passed "call.${converter}(${index})")
  endif()
endmacro()

# Writes the plan of the calling declaration, from its FORMULA.
function(emit_formula_plan)
  if(NOT arg_FORMULA MATCHES "^([a-z0-9_]+)\\((.+)\\)$")
    message(FATAL_ERROR "${name}: cannot read the formula '${arg_FORMULA}'")
  endif()
  set(formula ${CMAKE_MATCH_1})
  snake_case(inputs "${CMAKE_MATCH_2}")
  set(common "common_type(${inputs})")
  if(arg_FLOATING)
    set(common "floating(${common})")
  endif()
  set(mechanism map)
  if(arg_PREDICATE)
    set(mechanism test)
  endif()
  emit(ops/declarations.cpp "Plan ${plan}(${plan_parameters}) {\n"
    "  return ${mechanism}<\"${formula}\">(${common}, ${output}, ${inputs});\n}\n")
endfunction()

function(operator name parameters summary)
  cmake_parse_arguments(PARSE_ARGV 3 arg "DOCUMENTED;IMAGES;FLOATING;PREDICATE"
    "DTYPES;FORMULA;HEADER;ASSUMED" "ABSENT_ON;RANKS;CONTIGUOUS")
  if(arg_UNPARSED_ARGUMENTS OR NOT arg_DTYPES OR NOT name MATCHES "^(aclnn|acldvpp)(.+)$")
    message(FATAL_ERROR "${name}: not a valid declaration; see ${CMAKE_CURRENT_FUNCTION_LIST_FILE}")
  endif()
  set(prefix ${CMAKE_MATCH_1})
  set(stem ${CMAKE_MATCH_2})
  snake_case(plan ${stem})
  if(NOT arg_HEADER)
    set(arg_HEADER ${plan})
  endif()
  set(header ${prefix}op/${prefix}_${arg_HEADER}.h)

  foreach(list c_parameters plan_parameters rows checked passed)
    set(${list} "")
  endforeach()
  string(REGEX REPLACE "[ \n]+" " " parameters "${parameters}")
  string(REPLACE "," ";" parameters "${parameters}")
  foreach(text IN LISTS parameters)
    read_parameter("${text}")
  endforeach()
  foreach(list c_parameters plan_parameters checked passed)
    list(JOIN ${list} ", " ${list})
  endforeach()

  set(first "${prefix}Status ${name}GetWorkspaceSize(\n    ${c_parameters},\n")
  string(APPEND first "    uint64_t* workspaceSize, aclOpExecutor** executor)")
  set(second "${prefix}Status ${name}(\n")
  string(APPEND second
    "    void* workspace, uint64_t workspaceSize, aclOpExecutor* executor, aclrtStream stream)")
  set(note "")
  if(arg_ASSUMED)
    set(note " Assumed: ${arg_ASSUMED}.")
  endif()
  emit(include/${header} "/* ${summary}${note} */\n${first};\n${second};\n\n")

  emit(ops/${family}.plans.h "extern const Operator k${stem};\nPlan ${plan}(${plan_parameters});\n\n")

  emit(api/${prefix}.cpp "#include \"${header}\"\n#include \"ops/${family}.plans.h\"\n\n${first} {\n"
    "  return first_phase(hostnpu::ops::k${stem}, {${checked}}, workspaceSize, executor,\n"
    "                     [&](const Call& call) { return hostnpu::ops::${plan}(${passed}); });\n}\n\n"
    "${second} {\n"
    "  return second_phase(hostnpu::ops::k${stem}, workspace, workspaceSize, executor, stream);\n}\n\n")

  if(arg_FORMULA)
    emit_formula_plan()
  endif()

  set(absent "{}")
  if(arg_ABSENT_ON)
    list(JOIN arg_ABSENT_ON "\", \"" families)
    set(absent k${stem}AbsentOn)
    emit(ops/declarations.cpp "constexpr std::string_view ${absent}[] = {\"${families}\"};\n")
  endif()
  string(TOLOWER "${arg_DOCUMENTED}, ${arg_IMAGES}" flags)
  emit(ops/declarations.cpp "constexpr Parameter k${stem}Parameters[] = {\n${rows}};\n"
    "extern constinit const Operator k${stem}{\"${name}\", \"${name}GetWorkspaceSize\", "
    "\"${family}\", \"${header}\",\n    R\"-(${summary})-\", \"${arg_ASSUMED}\",\n"
    "    k${stem}Parameters, ${absent}, ${flags}};\n\n")
  set_property(GLOBAL APPEND_STRING PROPERTY operator_addresses "    &k${stem},\n")
  set_property(GLOBAL APPEND PROPERTY hostnpu_operators ${name})
  set_property(GLOBAL APPEND PROPERTY hostnpu_operator_headers ${header})
endfunction()

# Wraps a body in what its kind of file needs, and writes it unless it is there already.
function(write_generated file)
  get_property(body GLOBAL PROPERTY body_${file})
  if(file MATCHES "^include/(.*)$")
    string(MAKE_C_IDENTIFIER "HOSTNPU_${CMAKE_MATCH_1}_" guard)
    string(TOUPPER ${guard} guard)
    if(file MATCHES "^include/((acl[a-z]+)op)/")
      set(base aclnn/aclnn_base.h)
      if(CMAKE_MATCH_2 STREQUAL acldvpp)
        set(base acldvppop/acldvpp_base.h)
      endif()
      set(body "#include \"${base}\"\n\n#ifdef __cplusplus\nextern \"C\" {\n#endif\n\n${body}")
      string(APPEND body "#ifdef __cplusplus\n}\n#endif\n")
    endif()
    set(body "#ifndef ${guard}\n#define ${guard}\n\n${body}\n#endif\n")
  elseif(file MATCHES "^api/")
    set(body "#include \"api/objects/phases.h\"\n\nusing namespace hostnpu::api;\n\n${body}")
  else()
    set(opening "#pragma once\n\n")
    if(file STREQUAL ops/declarations.cpp)
      get_property(addresses GLOBAL PROPERTY operator_addresses)
      set(opening "#include \"ops/elementwise.h\"\n")
      set(body "using runtime::Access;\n\n${body}constexpr const Operator* kDeclared[] = {\n${addresses}};\n")
      string(APPEND body "std::span<const Operator* const> all_operators() { return kDeclared; }\n\n")
    endif()
    set(body "${opening}#include \"ops/operator.h\"\n#include \"ops/plan.h\"\n\nnamespace hostnpu::ops {\n\n${body}")
    string(APPEND body "}  // namespace hostnpu::ops\n")
  endif()
  file(CONFIGURE OUTPUT ${HOSTNPU_GENERATED_DIR}/${file} @ONLY
    CONTENT "/* Generated from hostnpu's operator declarations. */\n@body@")
endfunction()

function(hostnpu_generate_operators folder)
  file(GLOB declarations CONFIGURE_DEPENDS ${folder}/*.cmake)
  foreach(declaration IN LISTS declarations)
    cmake_path(GET declaration STEM family)
    include(${declaration})
  endforeach()
  get_property(files GLOBAL PROPERTY generated_files)
  list(REMOVE_DUPLICATES files)
  file(GLOB_RECURSE stale RELATIVE ${HOSTNPU_GENERATED_DIR} ${HOSTNPU_GENERATED_DIR}/*)
  list(REMOVE_ITEM stale ${files})
  foreach(file IN LISTS stale)
    file(REMOVE ${HOSTNPU_GENERATED_DIR}/${file})
  endforeach()
  foreach(file IN LISTS files)
    write_generated(${file})
  endforeach()
endfunction()
