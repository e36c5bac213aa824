// Serves libhccl.so with the code of our own hccl backend.
#include <pybind11/chrono.h>
#include <torch/csrc/utils/pybind.h>

#include <array>
#include <numeric>

#include "bridge/collectives.h"
#include "torch/client/dtype.h"
#include "torch/client/status.h"
#include "torch/collectives/gloo_transport.h"
#include "torch/collectives/launch.h"

namespace hostnpu::python {
namespace {

using namespace backend::hccl;
using Request = bridge::CollectiveRequest;
using Kind = Request::Kind;

// By Kind, and by HcclReduceOp.
constexpr std::array kCallNames{"all_reduce", "reduce",     "reduce_scatter",
                                "broadcast",  "all_gather", "scatter",
                                "all_to_all", "send",       "recv"};
constexpr std::array kReducers{Reducer{"SUM"}, Reducer{"PRODUCT", Combine::Product},
                               Reducer{"MAX", Combine::Max}, Reducer{"MIN", Combine::Min}};

template <class Body>
auto failing_with(Status status, const Body& body) {
  try {
    return body();
  } catch (const c10::DistBackendError& error) {
    throw Error(Status::Communication, backend::message_of(error));
  } catch (const std::exception& error) {
    throw Error(status, backend::message_of(error));
  }
}

std::vector<Buffer> open(Collective& call, const std::vector<bridge::DeviceRange>& ranges,
                         hostnpuAccess access) {
  static constexpr int64_t kStride = 1;
  std::vector<Buffer> buffers;
  for (const auto& [address, count, dtype] : ranges) {
    const c10::ScalarType type = backend::from_acl(dtype).value_or(c10::kByte);
    const size_t bytes = count * c10::elementSize(type);
    buffers.push_back(call.add({address, bytes, dtype, 1, &count, &kStride, access}, type));
  }
  return buffers;
}

void describe(Collective& call, const Request& request, int rank) {
  std::vector<Buffer> inputs = open(call, request.inputs, HOSTNPU_ACCESS_READ);
  const std::vector<Buffer> outputs = open(call, request.outputs, HOSTNPU_ACCESS_WRITE);
  const Reducer& reducer = kReducers.at(request.reduction);
  switch (request.kind) {
    case Kind::AllReduce:
      return call.reduce({reducer, inputs, outputs[0]});
    case Kind::Reduce:
      return call.reduce(
          {reducer, inputs, call.root(request.rank) == rank ? outputs[0] : inputs[0].slice(0, 0)});
    case Kind::ReduceScatter:
      return call.reduce({reducer, inputs, outputs[0], rank * outputs[0].count});
    case Kind::Broadcast:
      if (call.root(request.rank) == rank) call.send_to_all(inputs[0]);
      return call.receive(request.rank, outputs.empty() ? inputs[0] : outputs[0]);
    case Kind::AllGather:
      call.send_to_all(inputs[0]);
      return call.receive_from_each(outputs);
    case Kind::Scatter:
      if (call.root(request.rank) == rank) call.send_to_each(inputs);
      return call.receive(request.rank, outputs[0]);
    case Kind::AllToAll:
      call.send_to_each(inputs);
      return call.receive_from_each(outputs);
    case Kind::Send:
      return call.pair_with(request.rank, /*sending=*/true, 0, inputs[0]);
    case Kind::Receive:
      return call.pair_with(request.rank, /*sending=*/false, 0, outputs[0]);
  }
}

class GlooCommunicator final : public bridge::Communicator {
 public:
  GlooCommunicator(const c10::intrusive_ptr<c10d::Backend>& gloo, Timeout timeout,
                   bridge::Collectives::OnFailure on_failure)
      : rank_(gloo->getRank()),
        ranks_(gloo->getSize()),
        timeout_(timeout),
        on_failure_(std::move(on_failure)) {
    std::vector<int64_t> numbers(ranks_);
    std::iota(numbers.begin(), numbers.end(), 0);
    exchange_ = std::make_shared<Exchange>(Membership{rank_, std::move(numbers)},
                                           std::make_unique<GlooTransport>(gloo));
    backend::check(aclrtGetDevice(&device_), "aclrtGetDevice");
  }
  GlooCommunicator(const GlooCommunicator&) = delete;
  GlooCommunicator& operator=(const GlooCommunicator&) = delete;
  ~GlooCommunicator() override { exchange_->abort(); }

  hostnpuHold* start(const Request& request, aclrtStream stream) override {
    return failing_with(Status::InvalidParam, [&] {
      Collective call(kCallNames.at(static_cast<size_t>(request.kind)), ranks_);
      exchange_->check_health(call.name());
      call.set_device(static_cast<c10::DeviceIndex>(device_));
      describe(call, request, rank_);
      const auto report = [on_failure = on_failure_](const std::exception_ptr& failure) {
        on_failure(backend::message_of(failure));
      };
      return launch(exchange_, call, stream, {}, timeout_, report).hold;
    });
  }

  bool is_broken() override { return !exchange_->failure().empty(); }

 private:
  int rank_;
  int ranks_;
  int32_t device_ = 0;
  Timeout timeout_;
  bridge::Collectives::OnFailure on_failure_;
  std::shared_ptr<Exchange> exchange_;
};

py::module_ rendezvous() { return py::module_::import("hostnpu._rendezvous"); }

std::string new_root() {
  const py::gil_scoped_acquire gil;
  return failing_with(Status::Communication,
                      [] { return rendezvous().attr("new_root")().cast<std::string>(); });
}

std::unique_ptr<bridge::Communicator> connect(const std::string& root, int rank, int ranks,
                                              bridge::Collectives::OnFailure on_failure) {
  const py::gil_scoped_acquire gil;
  return failing_with(Status::Communication, [&] {
    const auto [gloo, timeout] = rendezvous()
                                     .attr("connect")(root, rank, ranks)
                                     .cast<std::pair<c10::intrusive_ptr<c10d::Backend>, Timeout>>();
    return std::make_unique<GlooCommunicator>(gloo, timeout, std::move(on_failure));
  });
}

constexpr bridge::Collectives kCollectives{new_root, connect};

}  // namespace
}  // namespace hostnpu::python

PYBIND11_MODULE(_hccl, module) {
  module.doc() = "Serves libhccl.so.";
  module.def("provide", [] { hostnpuProvideCollectives(&hostnpu::python::kCollectives); });
}
