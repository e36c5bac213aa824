#include "ops/blocks.h"
#include "ops/checks.h"
#include "ops/solving.plans.h"

namespace hostnpu::ops {
namespace {

// Substitution, in place. Both matrices are contiguous.
void substitute(double* x, const double* a, int64_t size, int64_t columns, bool upper, bool unit) {
  for (int64_t step = 0; step < size; ++step) {
    const int64_t row = upper ? size - 1 - step : step;
    double* const line = x + row * columns;
    for (int64_t known = upper ? row + 1 : 0; known < (upper ? size : row); ++known) {
      for (int64_t j = 0; j < columns; ++j)
        line[j] -= a[row * size + known] * x[known * columns + j];
    }
    for (int64_t j = 0; j < columns && !unit; ++j) line[j] /= a[row * size + row];
  }
}

}  // namespace

Plan triangular_solve(const Tensor& self, const Tensor& a, bool upper, bool transpose,
                      bool unitriangular, const Tensor& x, const OptionalTensor& m) {
  const int64_t size = self.shape[self.rank() - 2];
  const int64_t columns = self.shape.back();
  const auto batches =
      broadcast(self.shape.slice(0, self.rank() - 2), a.shape.slice(0, a.rank() - 2));
  if (!batches || a.shape.slice(a.rank() - 2, a.rank()) != Dims{size, size}) {
    refuse("A has shape ", a.shape, ", but must hold a square matrix for the rows of self, ",
           self.shape, '.');
  }
  const auto with_columns = [&](int64_t count) {
    Dims shape = *batches;
    shape.push_back(size);
    shape.push_back(count);
    return shape;
  };
  require_shape(x, with_columns(columns));
  Plan plan;
  if (m) {
    require_shape(*m, with_columns(size));
    plan.copy(*m, a);
  }
  const Tensor matrices =
      (transpose ? a.transpose(a.rank() - 2, a.rank() - 1) : a).expand(with_columns(size));
  for_each_block(plan, *batches, 2 * size * (size + columns), [=](const Block& block) {
    Plan part;
    const Tensor triangles = part.contiguous(block(matrices), DType::Double);
    const Tensor values = part.scratch(DType::Double, block(x).shape);
    part.copy(values, block(self.expand(x.shape)));
    part.then([=](const Memory& memory) {
      for (int64_t i = 0; i < block.sizes.product(); ++i) {
        substitute(memory(values).as<double>() + i * size * columns,
                   memory(triangles).as<double>() + i * size * size, size, columns,
                   upper != transpose, unitriangular);
      }
    });
    part.copy(block(x), values);
    return part;
  });
  return plan;
}

}  // namespace hostnpu::ops
