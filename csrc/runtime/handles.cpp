#include "runtime/handles.h"

namespace hostnpu::runtime {

std::atomic<uint64_t> HandleSource::serial_ = 0;

}  // namespace hostnpu::runtime
