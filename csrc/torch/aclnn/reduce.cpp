#include <ATen/MemoryOverlap.h>
#include <ATen/native/Resize.h>
#include <ATen/ops/all_meta.h>
#include <ATen/ops/any_meta.h>
#include <ATen/ops/argmax_meta.h>
#include <ATen/ops/cumsum_meta.h>
#include <ATen/ops/linalg_vector_norm_meta.h>
#include <ATen/ops/mean_meta.h>
#include <ATen/ops/sum_meta.h>

#include "aclnnop/aclnn_all.h"
#include "aclnnop/aclnn_any.h"
#include "aclnnop/aclnn_argmax.h"
#include "aclnnop/aclnn_cumsum.h"
#include "aclnnop/aclnn_linalg_vector_norm.h"
#include "aclnnop/aclnn_max.h"
#include "aclnnop/aclnn_mean.h"
#include "aclnnop/aclnn_reduce_sum.h"
#include "torch/aclnn/structured.h"
#include "torch/tensor/factories.h"

namespace hostnpu::backend {
namespace {

using at::OptionalIntArrayRef;
using at::Tensor;
using c10::IntArrayRef;
using Meta = at::impl::MetaBase;

constexpr IntArrayRef kEveryAxis;

void sum(const Meta& /*op*/, const Outputs& out, const Tensor& self, OptionalIntArrayRef dims,
         bool keepdim) {
  launch(ACLNN(ReduceSum), self, dims.value_or(kEveryAxis), keepdim, out[0].scalar_type(), out[0]);
}

void mean(const Meta& /*op*/, const Outputs& out, const Tensor& self, OptionalIntArrayRef dims,
          bool keepdim) {
  launch(ACLNN(Mean), self, dims.value_or(kEveryAxis), keepdim, out[0].scalar_type(), out[0]);
}

void vector_norm(const Meta& /*op*/, const Outputs& out, const Tensor& self, const c10::Scalar& ord,
                 OptionalIntArrayRef dims, bool keepdim) {
  launch(ACLNN(LinalgVectorNorm), self, ord, dims.value_or(kEveryAxis), keepdim,
         out[0].scalar_type(), out[0]);
}

// The three overloads of `all` or of `any`.
template <bool kAll>
struct Truth {
  static void run(const Tensor& self, IntArrayRef dims, bool keepdim, const Tensor& out) {
    launch(kAll ? ACLNN(All) : ACLNN(Any), self, dims, keepdim, out);
  }

  static void whole(const Meta& /*op*/, const Outputs& out, const Tensor& self) {
    run(self, kEveryAxis, /*keepdim=*/false, out[0]);
  }

  static void one(const Meta& /*op*/, const Outputs& out, const Tensor& self, int64_t dim,
                  bool keepdim) {
    run(self, dim, keepdim, out[0]);
  }

  // Here alone, an empty list means no axis.
  static void many(const Meta& /*op*/, const Outputs& out, const Tensor& self,
                   OptionalIntArrayRef dims, bool keepdim) {
    if (dims && dims->empty()) return run(self.unsqueeze(0), 0, /*keepdim=*/false, out[0]);
    run(self, dims.value_or(kEveryAxis), keepdim, out[0]);
  }
};

void argmax(const Meta& /*op*/, const Outputs& out, const Tensor& self, std::optional<int64_t> dim,
            bool keepdim) {
  if (dim) return launch(ACLNN(ArgMax), self, *dim, keepdim, out[0]);
  launch(ACLNN(ArgMax), self.reshape(-1), 0, false, out[0].view(IntArrayRef()));
}

void cumsum(const Meta& /*op*/, const Outputs& out, const Tensor& self, int64_t dim) {
  at::assert_no_internal_overlap(out[0]);
  launch(ACLNN(Cumsum), self, dim, out[0].scalar_type(), out[0]);
}

Tensor max_out(const Tensor& self, const Tensor& out) {
  TORCH_CHECK(self.numel() > 0,
              "max(): Expected reduction dim to be specified for input.numel() == 0. Specify the "
              "reduction dim with the 'dim' argument.");
  at::native::resize_output(out, {});
  launch(ACLNN(Max), self, out);
  return out;
}

Tensor max(const Tensor& self) {
  return max_out(self, empty({}, self.scalar_type(), self.device().index()));
}

const Registration kReduce([] {
  using namespace at::meta;
  structured<structured_sum_dim_IntList>({"sum.dim_IntList", nullptr, "sum.IntList_out"}, sum);
  structured<structured_mean_dim>({"mean.dim", nullptr, "mean.out"}, mean);
  structured<structured_linalg_vector_norm>(
      {"linalg_vector_norm", nullptr, "linalg_vector_norm.out"}, vector_norm);
  structured<structured_all>({"all", nullptr, "all.all_out"}, Truth<true>::whole);
  structured<structured_all_dim>({"all.dim", nullptr, "all.out"}, Truth<true>::one);
  structured<structured_all_dims>({"all.dims", nullptr, "all.dims_out"}, Truth<true>::many);
  structured<structured_any>({"any", nullptr, "any.all_out"}, Truth<false>::whole);
  structured<structured_any_dim>({"any.dim", nullptr, "any.out"}, Truth<false>::one);
  structured<structured_any_dims>({"any.dims", nullptr, "any.dims_out"}, Truth<false>::many);
  structured<structured_argmax>({"argmax", nullptr, "argmax.out"}, argmax);
  structured<structured_cumsum>({"cumsum", "cumsum_", "cumsum.out"}, cumsum);
  native("max", max);
  native("max.unary_out", max_out);
});

}  // namespace
}  // namespace hostnpu::backend
