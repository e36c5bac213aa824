// Copies and fills.
#include "runtime/transfer.h"

#include "acl/acl.h"
#include "api/arguments.h"
#include "api/boundary.h"
#include "hostnpu/dry.h"

using namespace hostnpu;
using api::check_not_null;
using api::guarded;
using runtime::Direction;
using runtime::Transfer;

namespace {

void check_kind(aclrtMemcpyKind kind) {
  api::check_range("kind", kind, ACL_MEMCPY_HOST_TO_HOST, ACL_MEMCPY_INTER_DEVICE_TO_DEVICE);
}

Direction direction_of(aclrtMemcpyKind kind) {
  check_kind(kind);
  switch (kind) {
    case ACL_MEMCPY_HOST_TO_HOST:
      fail(Status::NotSupported, "kind is ACL_MEMCPY_HOST_TO_HOST; use aclrtMemcpy for that");
    case ACL_MEMCPY_HOST_TO_DEVICE:
    case ACL_MEMCPY_HOST_TO_BUF_TO_DEVICE:
      return Direction::HostToDevice;
    case ACL_MEMCPY_DEVICE_TO_HOST:
      return Direction::DeviceToHost;
    case ACL_MEMCPY_DEFAULT:
      return Direction::FromAddresses;
    default:
      return Direction::DeviceToDevice;
  }
}

void check_fits(const char* name, size_t value, const char* limit_name, size_t limit) {
  if (value <= limit) return;
  fail(Status::InvalidParam, name, " is ", value, ", more than ", limit_name, ", which is ", limit);
}

Transfer checked_copy(const Transfer& copy) {
  if (copy.width == 0 || copy.height == 0) return copy;
  check_not_null(copy.destination, "dst");
  check_not_null(copy.source, "src");
  return copy;
}

Transfer copy_1d(const char* name, void* dst, size_t destMax, const void* src, size_t count) {
  check_fits("count", count, "destMax", destMax);
  return checked_copy({name, dst, src, count});
}

// Findings name the vendor's function, which a program on a card calls in its place.
Transfer typed_copy(const char* name, void* dst, const void* src, size_t bytes, aclDataType dtype) {
  Transfer copy = copy_1d(name, dst, bytes, src, bytes);
  if (bits_of(static_cast<DType>(dtype)) != 0) copy.dtype = static_cast<DType>(dtype);
  return copy;
}

Transfer copy_2d(const Transfer& copy) {
  check_fits("width", copy.width, "dpitch", copy.destination_pitch);
  check_fits("width", copy.width, "spitch", copy.source_pitch);
  return checked_copy(copy);
}

Transfer fill(const char* name, void* devPtr, size_t maxCount, int32_t value, size_t count) {
  check_fits("count", count, "maxCount", maxCount);
  if (count != 0) check_not_null(devPtr, "devPtr");
  return {.name = name,
          .destination = devPtr,
          .source = nullptr,
          .width = count,
          .fill = static_cast<uint8_t>(value)};
}

}  // namespace

aclError aclrtMemcpy(void* dst, size_t destMax, const void* src, size_t count,
                     aclrtMemcpyKind kind) {
  return guarded(__func__, [&, name = __func__] {
    check_kind(kind);
    runtime::transfer_now(copy_1d(name, dst, destMax, src, count));
  });
}

aclError aclrtMemcpyAsync(void* dst, size_t destMax, const void* src, size_t count,
                          aclrtMemcpyKind kind, aclrtStream stream) {
  return guarded(__func__, [&, name = __func__] {
    runtime::transfer_on(stream, copy_1d(name, dst, destMax, src, count), direction_of(kind));
  });
}

aclError hostnpuMemcpy(void* dst, const void* src, size_t bytes, aclDataType dtype) {
  return guarded("aclrtMemcpy",
                 [&] { runtime::transfer_now(typed_copy("aclrtMemcpy", dst, src, bytes, dtype)); });
}

aclError hostnpuMemcpyAsync(void* dst, const void* src, size_t bytes, aclDataType dtype,
                            aclrtStream stream) {
  return guarded("aclrtMemcpyAsync", [&] {
    runtime::transfer_on(stream, typed_copy("aclrtMemcpyAsync", dst, src, bytes, dtype),
                         Direction::FromAddresses);
  });
}

aclError aclrtMemcpy2d(void* dst, size_t dpitch, const void* src, size_t spitch, size_t width,
                       size_t height, aclrtMemcpyKind kind) {
  return guarded(__func__, [&, name = __func__] {
    check_kind(kind);
    runtime::transfer_now(copy_2d({name, dst, src, width, height, dpitch, spitch}));
  });
}

aclError aclrtMemcpy2dAsync(void* dst, size_t dpitch, const void* src, size_t spitch, size_t width,
                            size_t height, aclrtMemcpyKind kind, aclrtStream stream) {
  return guarded(__func__, [&, name = __func__] {
    runtime::transfer_on(stream, copy_2d({name, dst, src, width, height, dpitch, spitch}),
                         direction_of(kind));
  });
}

aclError aclrtMemset(void* devPtr, size_t maxCount, int32_t value, size_t count) {
  return guarded(__func__, [&, name = __func__] {
    runtime::transfer_now(fill(name, devPtr, maxCount, value, count));
  });
}

aclError aclrtMemsetAsync(void* devPtr, size_t maxCount, int32_t value, size_t count,
                          aclrtStream stream) {
  return guarded(__func__, [&, name = __func__] {
    runtime::transfer_on(stream, fill(name, devPtr, maxCount, value, count),
                         Direction::FromAddresses);
  });
}
