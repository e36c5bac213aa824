#include "api/hccl/communicators.h"

#include <atomic>
#include <cstring>

#include "api/arguments.h"
#include "base/libraries.h"
#include "runtime/context.h"
#include "runtime/deferred_error.h"
#include "runtime/handles.h"

using namespace hostnpu;
using api::hccl_guarded;
using api::required;

namespace {

constexpr std::string_view kRootMark = "hostnpu:";
constexpr size_t kNameBytes = 128;
constexpr uint32_t kMaxRanks = 1 << 16;

auto& groups = *new runtime::HandleTable<api::Group>("communicator");
std::atomic<const bridge::Collectives*> provided = nullptr;

// PyTorch's wheels have no headers for Gloo, so only its Python side can set one up.
void import_provider() {
  const auto import = find_function<void*(const char*)>(RTLD_DEFAULT, "PyImport_ImportModule");
  if (import == nullptr || loaded_library("libtorch_python.so") == nullptr) {
    fail(Status::NotSupported,
         "collectives use the Gloo of PyTorch, which this process has not "
         "imported");
  }
  const int state = find_function<int()>(RTLD_DEFAULT, "PyGILState_Ensure")();
  if (import("hostnpu._rendezvous") == nullptr) {
    find_function<void(int)>(RTLD_DEFAULT, "PyErr_PrintEx")(0);
  }
  find_function<void(int)>(RTLD_DEFAULT, "PyGILState_Release")(state);
}

const bridge::Collectives& collectives() {
  if (provided == nullptr) import_provider();
  if (provided != nullptr) return *provided;
  fail(Status::NotSupported, "collectives need the Python package hostnpu, built for this PyTorch");
}

void join_group(uint32_t ranks, const HcclRootInfo* root_info, uint32_t rank, HcclComm* comm) {
  HcclComm& result = required(comm, "comm");
  api::check_range("nRanks", ranks, 1U, kMaxRanks);
  api::check_range("rank", rank, 0U, ranks - 1);
  const char* const bytes = required(root_info, "rootInfo").internal;
  const std::string_view text(bytes, strnlen(bytes, HCCL_ROOT_INFO_BYTES));
  if (!text.starts_with(kRootMark)) {
    fail(Status::InvalidParam, "rootInfo does not come from HcclGetRootInfo");
  }
  runtime::current_device();
  const std::string root(text.substr(kRootMark.size()));
  // The stream that waits for a failed call is seldom the one that the program synchronises.
  const auto on_failure = [](const std::string& message) {
    runtime::defer_error(Status::Communication, message);
  };
  auto group = std::make_shared<api::Group>(api::Group{
      nullptr, root, rank, ranks,
      collectives().connect(root, static_cast<int>(rank), static_cast<int>(ranks), on_failure)});
  const runtime::Lock lock = runtime::lock_runtime();
  result = groups.add(std::move(group)).handle;
}

}  // namespace

std::shared_ptr<api::Group> api::find_group(HcclComm comm) {
  const runtime::Lock lock = runtime::lock_runtime();
  return groups.at(comm);
}

void hostnpuProvideCollectives(const bridge::Collectives* collectives) { provided = collectives; }

HcclResult HcclSetConfig(HcclConfig /*config*/, HcclConfigValue /*configValue*/) {
  return HCCL_SUCCESS;
}

HcclResult HcclGetRootInfo(HcclRootInfo* rootInfo) {
  return hccl_guarded(__func__, [&] {
    required(rootInfo, "rootInfo") = {};
    concat(kRootMark, collectives().new_root()).copy(rootInfo->internal, HCCL_ROOT_INFO_BYTES - 1);
  });
}

HcclResult HcclCommInitRootInfo(uint32_t nRanks, const HcclRootInfo* rootInfo, uint32_t rank,
                                HcclComm* comm) {
  return hccl_guarded(__func__, [&] { join_group(nRanks, rootInfo, rank, comm); });
}

HcclResult HcclCommInitRootInfoConfig(uint32_t nRanks, const HcclRootInfo* rootInfo, uint32_t rank,
                                      const HcclCommConfig* /*config*/, HcclComm* comm) {
  return hccl_guarded(__func__, [&] { join_group(nRanks, rootInfo, rank, comm); });
}

HcclResult HcclCommDestroy(HcclComm comm) {
  return hccl_guarded(__func__, [&] {
    const auto group = api::find_group(comm);  // It ends after the lock is released.
    const runtime::Lock lock = runtime::lock_runtime();
    groups.remove(groups.at(comm)->handle);
  });
}

HcclResult HcclGetCommName(HcclComm comm, char* commName) {
  return hccl_guarded(__func__, [&] {
    api::check_not_null(commName, "commName");
    commName[api::find_group(comm)->name.copy(commName, kNameBytes - 1)] = '\0';
  });
}

HcclResult HcclGetCommAsyncError(HcclComm comm, HcclResult* asyncError) {
  return hccl_guarded(__func__, [&] {
    const bool is_broken = api::find_group(comm)->communicator->is_broken();
    required(asyncError, "asyncError") = is_broken ? HCCL_E_NETWORK : HCCL_SUCCESS;
  });
}
