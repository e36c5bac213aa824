// The objects behind HcclComm, and where exceptions end for this library.
#pragma once

#include <memory>
#include <string>

#include "api/boundary.h"
#include "bridge/collectives.h"
#include "hccl/hccl.h"

namespace hostnpu::api {

struct Group {
  void* handle;
  std::string name;
  uint32_t rank;
  uint32_t ranks;
  std::unique_ptr<bridge::Communicator> communicator;
};

std::shared_ptr<Group> find_group(HcclComm comm);

// Its kinds of failure have other numbers than the runtime's.
template <class Body>
HcclResult hccl_guarded(const char* function, const Body& body) noexcept {
  switch (static_cast<Status>(guarded(function, body))) {
    case Status::Success:
      return HCCL_SUCCESS;
    case Status::InvalidParam:
    case Status::InvalidHandle:
      return HCCL_E_PARA;
    case Status::NotSupported:
      return HCCL_E_NOT_SUPPORT;
    case Status::Communication:
      return HCCL_E_NETWORK;
    default:
      return HCCL_E_INTERNAL;
  }
}

}  // namespace hostnpu::api
