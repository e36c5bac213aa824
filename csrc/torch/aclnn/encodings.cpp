// The reference operators that aten has no name for. Each kernel also serves meta tensors, for
// which it stops once the result is allocated.
#include <ATen/ops/empty.h>
#include <torch/library.h>

#include <algorithm>

#include "acldvppop/acldvpp_to_dtype.h"
#include "aclnnop/aclnn_cast.h"
#include "aclnnop/aclnn_sign_bits_pack.h"
#include "aclnnop/aclnn_sign_bits_unpack.h"
#include "torch/aclnn/copy.h"
#include "torch/aclnn/launch.h"
#include "torch/client/status.h"

namespace hostnpu::backend {
namespace {

// Whether there are values to compute.
bool has_data(const char* function, const at::Tensor& tensor) {
  TORCH_CHECK(tensor.is_privateuseone() || tensor.is_meta(), function,
              ": Expected NPU tensor, but got one on ", tensor.device(),
              error_line(ErrorCode::OperatorType));
  return !tensor.is_meta();
}

at::Tensor result_for(const at::Tensor& input, c10::SymIntArrayRef sizes, c10::ScalarType dtype) {
  return at::empty_symint(sizes, input.options().dtype(dtype));
}

// An element type, and the dtype of a tensor that holds it.
struct Encoding {
  aclDataType type;
  c10::ScalarType holder;

  bool is_packed() const {
    return type == ACL_INT4 || type == ACL_FLOAT4_E2M1 || type == ACL_FLOAT4_E1M2;
  }
  bool is_torchs_own() const { return type == to_acl(holder) && !is_packed(); }
};

// The dispatcher passes a torch.dtype as its ScalarType. torch_npu's dtypes are 256 + aclDataType.
Encoding encoding_of(const char* argument, int64_t number) {
  constexpr int64_t kFirstVendorNumber = 256;
  for (const aclDataType type : {ACL_HIFLOAT8, ACL_INT4, ACL_FLOAT4_E2M1, ACL_FLOAT4_E1M2}) {
    if (number == kFirstVendorNumber + type) return {type, c10::kByte};
  }
  for (int64_t index = 0; index < static_cast<int64_t>(c10::ScalarType::Undefined); ++index) {
    const auto holder = static_cast<c10::ScalarType>(index);
    const aclDataType type = to_acl(holder);
    if (type == ACL_DT_UNDEFINED) continue;
    if (number == index || number == kFirstVendorNumber + type) return {type, holder};
  }
  TORCH_CHECK(false, "npu_dtype_cast: ", argument, " is ", number,
              ", but must be a torch.dtype that the device has, or one of torch_npu's dtypes, "
              "such as torch_npu.hifloat8.");
}

// Runs `use` on the tensor as the operator must see it: with the elements that its bytes encode.
template <class Use>
void with_elements(const at::Tensor& tensor, const Encoding& encoding, const Use& use) {
  c10::DimVector sizes(tensor.sizes());
  c10::DimVector strides(tensor.strides());
  int64_t offset = tensor.storage_offset();
  if (encoding.is_packed()) {
    for (int64_t& stride : strides) stride *= 2;
    strides.back() = 1;
    sizes.back() *= 2;
    offset *= 2;
  }
  use(Relabelled{tensor, encoding.type, sizes, strides, offset});
}

at::Tensor dtype_cast(const at::Tensor& self, int64_t dtype, std::optional<int64_t> input_dtype) {
  const bool computes = has_data("npu_dtype_cast", self);
  const Encoding to = encoding_of("dtype", dtype);
  Encoding from{to_acl(self.scalar_type()), self.scalar_type()};
  if (input_dtype) {
    const Encoding named = encoding_of("input_dtype", *input_dtype);
    const bool byte_coded = named.holder != c10::kBool && c10::elementSize(named.holder) == 1;
    TORCH_CHECK(named.type == from.type || (from.holder == c10::kByte && byte_coded),
                "npu_dtype_cast: input_dtype is ", *input_dtype, ", which a tensor of dtype ",
                from.holder, " cannot hold. It names the 8- or 4-bit type in a uint8 tensor.");
    from.type = named.type;
  }

  c10::SymDimVector sizes(self.sym_sizes());
  if (from.is_packed() || to.is_packed()) {
    TORCH_CHECK(self.dim() > 0 && (from.is_packed() || sizes.back() % 2 == 0),
                "npu_dtype_cast: self has shape ", self.sym_sizes(),
                ", but a 4-bit type needs an even last axis: it packs two elements into a byte.");
    if (from.is_packed()) sizes.back() *= 2;
    if (to.is_packed()) sizes.back() = sizes.back() / 2;
  }
  at::Tensor result = result_for(self, sizes, to.holder);
  if (!computes) return result;
  if (from.is_torchs_own() && to.is_torchs_own()) {
    copy_on_device(result, self);
    return result;
  }

  at::Tensor source = self;
  if (!self.is_contiguous() && (from.is_packed() || to.type == ACL_INT4)) {
    source = (from.is_packed() ? self.view(c10::kByte) : self).contiguous();
  }
  with_elements(source, from, [&](const Relabelled& input) {
    with_elements(result, to,
                  [&](const Relabelled& output) { launch(ACLNN(Cast), input, to.type, output); });
  });
  return result;
}

// A size that does not fit gives some shape here, and is refused by the operator.
at::Tensor rows_for(const at::Tensor& self, int64_t size, const c10::SymInt& count,
                    c10::ScalarType dtype) {
  const int64_t rows = std::max<int64_t>(size, 1);
  return result_for(self, {rows, count / rows}, dtype);
}

at::Tensor sign_bits_pack(const at::Tensor& self, int64_t size) {
  const bool computes = has_data("npu_sign_bits_pack", self);
  at::Tensor result = rows_for(self, size, (self.sym_numel() + 7) / 8, c10::kByte);
  if (computes) launch(ACLNN(SignBitsPack), self, size, result);
  return result;
}

at::Tensor sign_bits_unpack(const at::Tensor& input, int64_t size, c10::ScalarType dtype) {
  const bool computes = has_data("npu_sign_bits_unpack", input);
  at::Tensor result = rows_for(input, size, input.sym_numel() * 8, dtype);
  if (computes) launch(ACLNN(SignBitsUnpack), input, size, dtype, result);
  return result;
}

aclFormat image_format(const char* argument, std::string_view name) {
  TORCH_CHECK_VALUE(name == "NCHW" || name == "NHWC", "to_dtype: ", argument, " is '", name,
                    "', but must be 'NCHW' or 'NHWC'.");
  return name == "NCHW" ? ACL_FORMAT_NCHW : ACL_FORMAT_NHWC;
}

Relabelled as_image(const at::Tensor& tensor, aclFormat format) {
  return {tensor,           to_acl(tensor.scalar_type()), tensor.sizes(),
          tensor.strides(), tensor.storage_offset(),      format};
}

at::Tensor to_dtype(const at::Tensor& image, c10::ScalarType dtype, bool normalize,
                    std::string_view format, std::string_view out_format) {
  const bool computes = has_data("to_dtype", image);
  const aclFormat from = image_format("format", format);
  const aclFormat to = image_format("out_format", out_format);
  c10::SymDimVector sizes(image.sym_sizes());
  if (from != to && sizes.size() >= 3) {
    std::rotate(sizes.end() - 3, sizes.end() - (to == ACL_FORMAT_NHWC ? 2 : 1), sizes.end());
  }
  at::Tensor result = result_for(image, sizes, dtype);
  if (!computes) return result;
  launch(Operator{"acldvppToDtype", acldvppToDtypeGetWorkspaceSize, acldvppToDtype},
         as_image(image.contiguous(), from), dtype, normalize, as_image(result, to));
  return result;
}

template <class Function>
auto on_any_device(Function function) {
  return torch::dispatch(c10::DispatchKey::CompositeExplicitAutograd, function);
}

}  // namespace

TORCH_LIBRARY_FRAGMENT(npu, library) {
  library.def("npu_dtype_cast(Tensor self, int dtype, int? input_dtype=None) -> Tensor",
              on_any_device(&dtype_cast));
  library.def("npu_sign_bits_pack(Tensor self, int size) -> Tensor",
              on_any_device(&sign_bits_pack));
  library.def("npu_sign_bits_unpack(Tensor input, int size, ScalarType dtype) -> Tensor",
              on_any_device(&sign_bits_unpack));
}

TORCH_LIBRARY_FRAGMENT(hostnpu, library) {
  library.def(
      "dvpp_to_dtype(Tensor image, ScalarType dtype, bool normalize, str format, str out_format) "
      "-> Tensor",
      on_any_device(&to_dtype));
}

}  // namespace hostnpu::backend
