// How code outside the kernel modules reaches the loops inside the one that is loaded.
//
// A header of this folder declares a kernel:
//   inline constinit Kernel<void(const Matmul&)> matmul{"matmul"};
// The file of that name under loops/ provides it:
//   const Provide kMatmul(matmul, run_matmul);
// A plan, or another kernel, calls it:
//   kernels::matmul(problem);
#pragma once

#include <atomic>
#include <string_view>
#include <type_traits>
#include <utility>

namespace hostnpu::kernels {

// The registry that a module fills as it loads. `name` has static storage.
void provide_symbol(std::string_view name, const void* symbol);
const void* find_symbol(std::string_view name);

// Something of the loaded module, looked up on first use.
template <class T>
class Symbol {
 public:
  constexpr explicit Symbol(std::string_view name) : name_(name) {}

  std::string_view name() const { return name_; }

  const T& get() const {
    const void* symbol = cached_.load(std::memory_order_acquire);
    if (symbol == nullptr) {
      symbol = find_symbol(name_);
      cached_.store(symbol, std::memory_order_release);
    }
    return *static_cast<const T*>(symbol);
  }

 private:
  std::string_view name_;
  mutable std::atomic<const void*> cached_ = nullptr;
};

template <class Signature>
class Kernel : public Symbol<Signature*> {
 public:
  using Symbol<Signature*>::Symbol;

  template <class... Arguments>
  decltype(auto) operator()(Arguments&&... arguments) const {
    return this->get()(std::forward<Arguments>(arguments)...);
  }
};

template <class T>
class Provide {
 public:
  Provide(const Symbol<T>& symbol, std::type_identity_t<T> value) : value_(value) {
    provide_symbol(symbol.name(), static_cast<const void*>(&value_));
  }

 private:
  T value_;
};

}  // namespace hostnpu::kernels
