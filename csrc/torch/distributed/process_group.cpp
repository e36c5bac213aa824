// Each collective of c10d, described as a Collective.
#include "torch/distributed/process_group.h"

#include <atomic>
#include <optional>
#include <string>
#include <utility>

#include "torch/client/status.h"
#include "torch/collectives/gloo_transport.h"
#include "torch/collectives/mirror_transport.h"
#include "torch/compat.h"
#include "torch/distributed/communicator.h"
#include "torch/distributed/work.h"

namespace hostnpu::backend::hccl {
namespace {

using c10d::OpType;
using Handle = c10::intrusive_ptr<c10d::Work>;
using Tensors = std::vector<at::Tensor>;
using TensorLists = std::vector<Tensors>;

constexpr hostnpuAccess kRead = HOSTNPU_ACCESS_READ;
constexpr hostnpuAccess kWrite = HOSTNPU_ACCESS_WRITE;

// How long a shutdown lets unawaited calls run. A receive may have been posted just in case.
constexpr Timeout kShutdownPatience = std::chrono::seconds(10);

// c10d passes lists where it once allowed several devices to a process.
template <class T>
const T& only(const TensorCollective& call, const std::vector<T>& list) {
  TORCH_CHECK(list.size() == 1, call.name(), ": Expected one tensor or list, but got ", list.size(),
              error_line(ErrorCode::DistributedParameter));
  return list.front();
}

void check_pairs(const TensorCollective& call, size_t outputs, size_t inputs) {
  TORCH_CHECK(outputs == inputs, call.name(), ": Got ", outputs, " outputs for ", inputs, " inputs",
              error_line(ErrorCode::DistributedParameter));
}

Tensors flatten(const TensorLists& lists) {
  Tensors tensors;
  for (const Tensors& list : lists) tensors.insert(tensors.end(), list.begin(), list.end());
  return tensors;
}

double premul_factor(const TensorCollective& call, const c10d::ReduceOp& op) {
  const auto* given = dynamic_cast<const c10d::PreMulSumSupplement*>(op.supplement_.get());
  TORCH_CHECK(given != nullptr, call.name(), ": ReduceOp.PREMUL_SUM needs a factor",
              error_line(ErrorCode::DistributedParameter));
  return given->tensor_factor.defined() ? given->tensor_factor.item<double>()
                                        : given->double_factor;
}

Reducer reducer_of(const TensorCollective& call, const c10d::ReduceOp& op) {
  using Op = c10d::ReduceOp;
  switch (op.op_) {
    case Op::SUM:
      return {.name = "SUM"};
    case Op::AVG:
      return {.name = "AVG", .averages = true};
    case Op::PRODUCT:
      return {.name = "PRODUCT", .combine = Combine::Product};
    case Op::MIN:
      return {.name = "MIN", .combine = Combine::Min};
    case Op::MAX:
      return {.name = "MAX", .combine = Combine::Max};
    case Op::PREMUL_SUM:
      return {.name = "PREMUL_SUM", .scales = true, .factor = premul_factor(call, op)};
    default:
      constexpr std::array kOthers{"BAND", "BOR", "BXOR", "PREMUL_SUM", "UNUSED"};
      TORCH_CHECK(false, call.name(), ": Cannot use ReduceOp.", kOthers.at(op.op_ - Op::BAND),
                  " with HCCL, which takes SUM, AVG, PRODUCT, MIN, MAX and PREMUL_SUM",
                  error_line(ErrorCode::DistributedUnsupported));
  }
}

class Backend final : public compat::BackendBase<c10d::Backend> {
 public:
  Backend(Membership group, std::unique_ptr<Transport> transport, Timeout timeout)
      : compat::BackendBase<c10d::Backend>(group.rank, group.size()),
        options_(c10::make_intrusive<Options>("hccl", timeout)),
        communicator_(std::move(group), std::move(transport)) {
    init();
  }

  // NOLINTNEXTLINE(readability-const-return-type): the base class has it so.
  const std::string getBackendName() const override { return options_->backend; }
  c10::intrusive_ptr<Options> getBackendOptions() override { return options_; }
  void setTimeout(Timeout timeout) override { options_->timeout = timeout; }
  uint64_t getSequenceNumberForGroup() override { return sequence_; }
  void shutdown() override { communicator_.close(kShutdownPatience); }
  void abort() override { communicator_.abort(); }

  Handle broadcast(Tensors& tensors, const c10d::BroadcastOptions& options) override {
    return collective(
        "broadcast", OpType::BROADCAST, tensors, options, [&](TensorCollective& call) {
          const int root = call.root(options.rootRank);
          const Buffer buffer = call.open(only(call, tensors), rank_ == root ? kRead : kWrite);
          if (rank_ == root) call.send_to_all(buffer);
          call.receive(root, buffer);
        });
  }

  Handle allreduce(Tensors& tensors, const c10d::AllreduceOptions& options) override {
    return collective("all_reduce", OpType::ALLREDUCE, tensors, options,
                      [&](TensorCollective& call) {
                        const Reducer reducer = reducer_of(call, options.reduceOp);
                        for (const at::Tensor& tensor : tensors) {
                          call.require(tensor.scalar_type() == tensors[0].scalar_type(),
                                       "The tensors must have one dtype. Make a call for each.",
                                       ErrorCode::DistributedType);
                          const Buffer buffer = call.update(tensor);
                          call.reduce({reducer, {buffer}, buffer});
                        }
                      });
  }

  Handle allreduce_coalesced(Tensors& tensors,
                             const c10d::AllreduceCoalescedOptions& options) override {
    return allreduce(tensors, options);
  }

  Handle allreduce_sparse(Tensors& tensors, const c10d::AllreduceOptions& options) override {
    return allreduce(tensors, options);  // Which says that tensors must be dense.
  }

  Handle reduce(Tensors& tensors, const c10d::ReduceOptions& options) override {
    return collective("reduce", OpType::REDUCE, tensors, options, [&](TensorCollective& call) {
      const bool is_root = call.root(options.rootRank) == rank_;
      const at::Tensor& tensor = only(call, tensors);
      const Buffer buffer = is_root ? call.update(tensor) : call.read(tensor);
      call.reduce(
          {reducer_of(call, options.reduceOp), {buffer}, is_root ? buffer : buffer.slice(0, 0)});
    });
  }

  Handle allgather(TensorLists& outputs, Tensors& inputs,
                   const c10d::AllgatherOptions& options) override {
    return collective("all_gather", OpType::ALLGATHER, flatten(outputs), options,
                      [&](TensorCollective& call) {
                        call.send_to_all(call.read(only(call, inputs)));
                        call.receive_from_each(call.stage_each(only(call, outputs)));
                      });
  }

  // Here each list of outputs holds all that one rank gives.
  Handle allgather_coalesced(TensorLists& outputs, Tensors& inputs,
                             const c10d::AllgatherOptions& options) override {
    const Tensors results = flatten(outputs);
    return collective(
        "all_gather", OpType::ALLGATHER_COALESCED, results, options, [&](TensorCollective& call) {
          for (const at::Tensor& input : inputs) call.send_to_all(call.read(input));
          if (!call.expect(std::cmp_equal(outputs.size(), size_), "it has ", outputs.size(),
                           " lists of outputs for ", size_, " ranks")) {
            return;
          }
          for (int rank = 0; rank < size_; ++rank) {
            for (const at::Tensor& output : outputs[rank]) call.receive(rank, call.write(output));
          }
        });
  }

  Handle all_gather_single(at::Tensor& output, at::Tensor& input,
                           const c10d::AllgatherOptions& options) override {
    Tensors outputs{output};
    Tensors inputs{input};
    return all_gather_single_coalesced(outputs, inputs, options);
  }

  Handle all_gather_single_coalesced(Tensors& outputs, Tensors& inputs,
                                     const c10d::AllgatherOptions& options) override {
    return collective(
        "all_gather", OpType::_ALLGATHER_BASE, outputs, options, [&](TensorCollective& call) {
          check_pairs(call, outputs.size(), inputs.size());
          for (size_t index = 0; index < inputs.size(); ++index) {
            const Buffer input = call.read(inputs[index]);
            call.send_to_all(input);
            call.receive_from_each(call.split(call.write(outputs[index]), input.count));
          }
        });
  }

  Handle gather(TensorLists& outputs, Tensors& inputs,
                const c10d::GatherOptions& options) override {
    return collective("gather", OpType::GATHER, flatten(outputs), options,
                      [&](TensorCollective& call) {
                        const int root = call.root(options.rootRank);
                        call.send(root, call.read(only(call, inputs)));
                        if (rank_ == root)
                          call.receive_from_each(call.open_each(only(call, outputs), kWrite));
                      });
  }

  Handle gather_single(at::Tensor& output, at::Tensor& input,
                       const c10d::GatherOptions& options) override {
    return collective("gather", OpType::GATHER, {output}, options, [&](TensorCollective& call) {
      const int root = call.root(options.rootRank);
      call.send(root, call.read(input));
      if (rank_ == root) call.receive_from_each(call.split(call.write(output), input.numel()));
    });
  }

  Handle scatter(Tensors& outputs, TensorLists& inputs,
                 const c10d::ScatterOptions& options) override {
    return collective("scatter", OpType::SCATTER, outputs, options, [&](TensorCollective& call) {
      const int root = call.root(options.rootRank);
      if (rank_ == root) call.send_to_each(call.open_each(only(call, inputs), kRead));
      call.receive(root, call.write(only(call, outputs)));
      for (const at::Tensor& part : rank_ == root ? inputs[0] : Tensors()) {
        call.require<c10::ValueError>(part.numel() == outputs[0].numel(),
                                      "The parts must have one size. Pad them, or use all_to_all.",
                                      ErrorCode::DistributedParameter);
      }
    });
  }

  Handle reduce_scatter(Tensors& outputs, TensorLists& inputs,
                        const c10d::ReduceScatterOptions& options) override {
    return collective(
        "reduce_scatter", OpType::REDUCE_SCATTER, outputs, options, [&](TensorCollective& call) {
          std::vector<Buffer> parts = call.open_each(only(call, inputs), kRead);
          keep_own_part(call, options.reduceOp, std::move(parts), only(call, outputs));
        });
  }

  Handle reduce_scatter_single(at::Tensor& output, at::Tensor& input,
                               const c10d::ReduceScatterOptions& options) override {
    Tensors outputs{output};
    Tensors inputs{input};
    return reduce_scatter_single_coalesced(outputs, inputs, options);
  }

  Handle reduce_scatter_single_coalesced(Tensors& outputs, Tensors& inputs,
                                         const c10d::ReduceScatterOptions& options) override {
    const OpType type = OpType::_REDUCE_SCATTER_BASE;
    return collective("reduce_scatter", type, outputs, options, [&](TensorCollective& call) {
      check_pairs(call, outputs.size(), inputs.size());
      for (size_t index = 0; index < inputs.size(); ++index) {
        const at::Tensor& output = outputs[index];
        keep_own_part(call, options.reduceOp, call.split(call.read(inputs[index]), output.numel()),
                      output);
      }
    });
  }

  Handle alltoall(Tensors& outputs, Tensors& inputs,
                  const c10d::AllToAllOptions& options) override {
    return collective("all_to_all", OpType::ALLTOALL, outputs, options,
                      [&](TensorCollective& call) {
                        call.send_to_each(call.open_each(inputs, kRead));
                        call.receive_from_each(call.open_each(outputs, kWrite));
                      });
  }

  Handle all_to_all_single(at::Tensor& output, at::Tensor& input, std::vector<int64_t>& output_rows,
                           std::vector<int64_t>& input_rows,
                           const c10d::AllToAllOptions& options) override {
    return collective("all_to_all", OpType::ALLTOALL_BASE, {output}, options,
                      [&](TensorCollective& call) {
                        call.send_to_each(call.split_rows(input, kRead, input_rows));
                        call.receive_from_each(call.split_rows(output, kWrite, output_rows));
                      });
  }

  // Comparing their calls already makes the ranks meet.
  Handle barrier(const c10d::BarrierOptions& options) override {
    return collective("barrier", OpType::BARRIER, {}, options, [&](TensorCollective& call) {
      if (!options.device_ids.empty()) {
        call.set_device(static_cast<c10::DeviceIndex>(options.device_ids.front()));
      } else if (bound_device_id_ && bound_device_id_->is_privateuseone()) {
        call.set_device(bound_device_id_->index());
      }
    });
  }

  Handle send(Tensors& tensors, int destination, int tag) override {
    TensorCollective call("send", size_);
    call.pair_with(destination, /*sending=*/true, tag, call.read(only(call, tensors)));
    return start(call, OpType::SEND, tensors, options_->timeout);
  }

  Handle recv(Tensors& tensors, int source, int tag) override {
    TensorCollective call("recv", size_);
    call.pair_with(source, /*sending=*/false, tag, call.write(only(call, tensors)));
    return start(call, OpType::RECV, tensors, options_->timeout);
  }

  Handle recvAnysource(Tensors& /*tensors*/, int /*tag*/) override {
    TORCH_CHECK(false, "hccl::recv: HCCL cannot receive from any source. Give src",
                error_line(ErrorCode::DistributedUnsupported));
  }

  // Calls never hold each other up, so a batch is only a handle for several.
  void startCoalescing() override { batch_.emplace(); }

  Handle endCoalescing() override {
    TORCH_CHECK(batch_.has_value(), "hccl: No batch of calls was started");
    Work::Operations operations;
    Tensors results;
    for (const auto& work : *batch_) {
      operations.insert(operations.end(), work->operations().begin(), work->operations().end());
      for (at::Tensor& result : work->result()) results.push_back(std::move(result));
    }
    batch_.reset();
    return c10::make_intrusive<Work>(rank_, OpType::COALESCED, sequence_, std::move(operations),
                                     std::move(results));
  }

 private:
  template <class CallOptions, class Describe>
  Handle collective(std::string_view name, OpType type, const Tensors& results,
                    const CallOptions& options, const Describe& describe) {
    TensorCollective call(name, size_);
    try {
      describe(call);
    } catch (const c10::Error& error) {
      communicator_.note_refusal(error.msg());
      throw;
    }
    ++sequence_;
    const Timeout timeout = options.timeout > kNoTimeout ? options.timeout : options_->timeout;
    auto work = start(call, type, results, timeout);
    if (!options.asyncOp) work->complete();
    return work;
  }

  c10::intrusive_ptr<Work> start(TensorCollective& call, OpType type, const Tensors& results,
                                 Timeout timeout) {
    Work::Operations operations{communicator_.start(call, timeout)};
    auto work = c10::make_intrusive<Work>(rank_, type, sequence_, std::move(operations), results);
    if (batch_) batch_->push_back(work);
    return work;
  }

  void keep_own_part(TensorCollective& call, const c10d::ReduceOp& op, std::vector<Buffer> parts,
                     const at::Tensor& output) const {
    const Buffer buffer = call.write(output);
    call.expect(buffer.count == parts[rank_].count, "the output has ", buffer.count,
                " elements for a part of ", parts[rank_].count);
    int64_t first = 0;
    for (int rank = 0; rank < rank_; ++rank) first += parts[rank].count;
    call.reduce({reducer_of(call, op), std::move(parts), buffer, first});
  }

  c10::intrusive_ptr<Options> options_;
  Communicator communicator_;
  std::atomic<uint64_t> sequence_ = 0;
  std::optional<std::vector<c10::intrusive_ptr<Work>>> batch_;
};

}  // namespace

c10::intrusive_ptr<c10d::Backend> make_backend(const c10::intrusive_ptr<c10d::Backend>& gloo,
                                               std::vector<int64_t> global_ranks, Timeout timeout) {
  return c10::make_intrusive<Backend>(Membership{gloo->getRank(), std::move(global_ranks)},
                                      std::make_unique<GlooTransport>(gloo), timeout);
}

c10::intrusive_ptr<c10d::Backend> make_lone_backend(int rank, std::vector<int64_t> global_ranks,
                                                    Timeout timeout) {
  auto transport = std::make_unique<MirrorTransport>(static_cast<int>(global_ranks.size()));
  return c10::make_intrusive<Backend>(Membership{rank, std::move(global_ranks)},
                                      std::move(transport), timeout);
}

}  // namespace hostnpu::backend::hccl
