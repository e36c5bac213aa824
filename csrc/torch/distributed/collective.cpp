#include "torch/distributed/collective.h"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <climits>
#include <numeric>
#include <utility>

#include "hostnpu/chips.h"
#include "torch/device/status.h"
#include "torch/tensor/extent.h"

namespace hostnpu::backend::hccl {
namespace {

// One machine may stand for several nodes of torchrun's, each with cards of its own.
std::string card_of(c10::DeviceIndex device) {
  static const std::string machine = [] {
    std::array<char, HOST_NAME_MAX + 1> host{};
    gethostname(host.data(), HOST_NAME_MAX);
    const char* const node = std::getenv("GROUP_RANK");
    return c10::str(host.data(), '/', node != nullptr ? node : "", '/');
  }();
  int32_t physical = 0;
  check(hostnpuGetPhysicalDevice(device, &physical), "hostnpuGetPhysicalDevice");
  return machine + std::to_string(physical);
}

}  // namespace

std::string dtype_name(c10::ScalarType dtype) {
  return std::string(c10::getDtypeNames(dtype).first);
}

Collective::Collective(std::string_view kind, int ranks) : ranks_(ranks) {
  schedule_.name = c10::str("hccl::", kind);
  agree_on(kind);
}

Buffer Collective::open(const at::Tensor& tensor, hostnpuAccess access) {
  TORCH_CHECK(tensor.is_privateuseone(), name(), ": Tensors must be on the NPU, but one is on ",
              tensor.device(), error_line(ErrorCode::DistributedType));
  TORCH_CHECK(tensor.layout() == c10::kStrided && !tensor.is_nested(), name(),
              ": Tensors must be dense, but one is ",
              tensor.is_nested() ? "nested" : c10::str(tensor.layout()),
              error_line(ErrorCode::DistributedType));
  TORCH_CHECK(tensor.is_contiguous(), name(), ": Tensors must be contiguous, but one has sizes ",
              tensor.sizes(), " and strides ", tensor.strides(),
              error_line(ErrorCode::DistributedType));
  TORCH_CHECK(tensors_.empty() || tensor.device().index() == device_, name(),
              ": Tensors must be on one device, but got ", tensors_.front().device(), " and ",
              tensor.device(), error_line(ErrorCode::DistributedParameter));
  device_ = tensor.device().index();
  tensors_.push_back(tensor);

  check_within_storage(tensor);
  const hostnpuOperand& operand = operands_.emplace_back(operand_of(tensor, access));
  return {static_cast<std::byte*>(host_pointer(operand.address, operand.bytes)), tensor.numel(),
          tensor.scalar_type()};
}

std::vector<Buffer> Collective::open_each(const std::vector<at::Tensor>& tensors,
                                          hostnpuAccess access) {
  std::vector<Buffer> buffers;
  buffers.reserve(tensors.size());
  for (const at::Tensor& tensor : tensors) buffers.push_back(open(tensor, access));
  expect(std::cmp_equal(tensors.size(), ranks_), "a list has ", tensors.size(), " tensors for ",
         ranks_, " ranks");
  buffers.resize(ranks_);
  return buffers;
}

std::vector<Buffer> Collective::split(Buffer whole, int64_t count) {
  std::vector<Buffer> parts(ranks_);
  if (expect(whole.count == count * ranks_, "a tensor has ", whole.count, " elements where ",
             ranks_, " ranks of ", count, " need ", count * ranks_)) {
    for (int rank = 0; rank < ranks_; ++rank) parts[rank] = whole.slice(rank * count, count);
  }
  return parts;
}

std::vector<Buffer> Collective::split_rows(const at::Tensor& tensor, hostnpuAccess access,
                                           c10::IntArrayRef rows) {
  const Buffer whole = open(tensor, access);
  const int64_t length = tensor.dim() == 0 ? 1 : tensor.size(0);
  if (rows.empty()) {
    expect(length % ranks_ == 0, length, " rows do not divide evenly among ", ranks_, " ranks");
    return split(whole, whole.count / ranks_);
  }
  const bool fits = std::cmp_equal(rows.size(), ranks_) &&
                    std::ranges::all_of(rows, [&](int64_t n) { return n >= 0 && n <= length; }) &&
                    std::reduce(rows.begin(), rows.end()) == length;
  std::vector<Buffer> parts(ranks_);
  if (expect(fits, "the splits ", rows, " do not divide ", length, " rows among ", ranks_,
             " ranks")) {
    const int64_t row = length == 0 ? 0 : whole.count / length;
    int64_t first = 0;
    for (int rank = 0; rank < ranks_; ++rank) {
      parts[rank] = whole.slice(first, rows[rank] * row);
      first += parts[rank].count;
    }
  }
  return parts;
}

void Collective::check_rank(std::string_view role, int64_t rank) const {
  TORCH_CHECK(rank >= 0 && rank < ranks_, name(), ": The ", role, " must be a rank from 0 to ",
              ranks_ - 1, ", but got ", rank, error_line(ErrorCode::DistributedParameter));
}

int Collective::root(int64_t rank) {
  check_rank("root", rank);
  options_.push_back(c10::str("root=", rank));
  agree_on(options_.back());
  return static_cast<int>(rank);
}

void Collective::pair_with(int peer, bool sending, int tag) {
  check_rank(sending ? "destination" : "source", peer);
  TORCH_CHECK(tag >= 0, name(), ": The tag must not be negative, but got ", tag,
              error_line(ErrorCode::DistributedParameter));
  pairing_ = {peer, sending, tag};
  schedule_.terms.clear();  // The two ends make different calls.
  if (tag != 0) options_.push_back(c10::str("tag=", tag));
  agree_on(tag);
}

void Collective::send_to_all(Buffer buffer) {
  for (int rank = 0; rank < ranks_; ++rank) send(rank, buffer);
}

void Collective::send_to_each(const std::vector<Buffer>& buffers) {
  for (int rank = 0; rank < ranks_; ++rank) send(rank, buffers[rank]);
}

void Collective::receive_from_each(const std::vector<Buffer>& buffers) {
  for (int rank = 0; rank < ranks_; ++rank) receive(rank, buffers[rank]);
}

void Collective::reduce(Reduction reduction) {
  const c10::ScalarType dtype = tensors_.back().scalar_type();
  check_reducible(name(), reduction.reducer, dtype);
  if (schedule_.reductions.empty()) options_.push_back(c10::str("op=", reduction.reducer.name));
  agree_on(reduction.reducer.name, ' ', dtype);
  for (const Buffer& input : reduction.inputs) {
    expect(input.dtype == dtype && reduction.output.dtype == dtype, "the dtypes differ");
    agree_on(input.count);
  }
  schedule_.reductions.push_back(std::move(reduction));
}

Schedule Collective::take_schedule() {
  std::vector<std::string> arguments;
  arguments.reserve(tensors_.size());
  for (const at::Tensor& tensor : tensors_) {
    arguments.push_back(c10::str(dtype_name(tensor.scalar_type()), tensor.sizes()));
  }
  constexpr size_t kListed = 6;
  if (arguments.size() > kListed) {
    arguments.resize(kListed);
    arguments.push_back(c10::str("and ", tensors_.size() - kListed, " more"));
  }
  arguments.insert(arguments.end(), options_.begin(), options_.end());
  if (!tensors_.empty()) schedule_.card = card_of(device_);
  schedule_.consistent = complaint_.empty();
  schedule_.passed = c10::str(name(), '(', c10::Join(", ", arguments), ')',
                              schedule_.consistent ? "" : ", but ", complaint_);
  return std::move(schedule_);
}

}  // namespace hostnpu::backend::hccl
