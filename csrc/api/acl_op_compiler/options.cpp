#include <map>
#include <string>

#include "acl/acl_op_compiler.h"
#include "api/arguments.h"
#include "api/boundary.h"
#include "runtime/lock.h"

using namespace hostnpu;
using api::guarded;

namespace {

auto& compile_options = *new std::map<aclCompileOpt, std::string>;

std::string compile_option(aclCompileOpt opt) {
  const runtime::Lock lock = runtime::lock_runtime();
  const auto found = compile_options.find(opt);
  return found != compile_options.end() ? found->second : "disable";
}

}  // namespace

aclError aclSetCompileopt(aclCompileOpt opt, const char* value) {
  return guarded(__func__, [&] {
    api::check_not_null(value, "value");
    const runtime::Lock lock = runtime::lock_runtime();
    compile_options[opt] = value;
  });
}

size_t aclGetCompileoptSize(aclCompileOpt opt) {
  size_t size = 0;
  guarded(__func__, [&] { size = compile_option(opt).size() + 1; });
  return size;
}

aclError aclGetCompileopt(aclCompileOpt opt, char* value, size_t length) {
  return guarded(__func__, [&] {
    api::check_not_null(value, "value");
    const std::string text = compile_option(opt);
    api::check_range("length", length, text.size() + 1, SIZE_MAX);
    value[text.copy(value, text.size())] = '\0';
  });
}
