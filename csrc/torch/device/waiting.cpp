#include "torch/device/waiting.h"

namespace hostnpu::backend {
namespace {

void* (*before_wait)() = nullptr;
void (*after_wait)(void*) = nullptr;

}  // namespace

void set_wait_hooks(void* (*before)(), void (*after)(void*)) {
  before_wait = before;
  after_wait = after;
}

void block_on(const std::function<void()>& wait) {
  void* const state = before_wait != nullptr ? before_wait() : nullptr;
  wait();
  if (state != nullptr) after_wait(state);
}

}  // namespace hostnpu::backend
