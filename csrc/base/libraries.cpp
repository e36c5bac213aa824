#include "base/libraries.h"

namespace hostnpu {
namespace {

// Found while the library loads, before the program can change its working directory.
const std::filesystem::path& folder_at_load = *[] {
  Dl_info image;
  dladdr(reinterpret_cast<const void*>(&library_folder), &image);
  return new std::filesystem::path(std::filesystem::absolute(image.dli_fname).parent_path());
}();

}  // namespace

const std::filesystem::path& library_folder() { return folder_at_load; }

}  // namespace hostnpu
