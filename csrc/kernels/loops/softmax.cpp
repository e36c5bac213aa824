#include "kernels/softmax.h"

#include <cmath>
#include <limits>

#include "kernels/loops/math.h"
#include "kernels/loops/parallel.h"
#include "kernels/loops/runs.h"
#include "kernels/loops/sweep.h"

namespace hostnpu::kernels {
namespace {

using Reader = RunReader<float>;
using Writer = RunWriter<float>;

constexpr float kLowest = -std::numeric_limits<float>::infinity();
constexpr int64_t kExpCost = 4;

// It may overlook a NaN, which reaches the whole row through the sum anyway.
float row_max(Reader& read, int64_t row, int64_t length) {
  const auto larger = [](Packet a, Packet b) { return a > b ? a : b; };
  Packet largest = splat(kLowest);
  for_each_run(length, [&](int64_t start, int64_t count) {
    const float* x = read(row + start, count);
    largest = sweep_fold(
        count, largest, [=](Packet best, auto at) { return larger(at.load(x, kLowest), best); },
        larger);
  });
  return Eigen::internal::predux_max(largest);
}

double row_sum_of_exp(Reader& read, int64_t row, int64_t length, float shift) {
  double sum = 0;
  for_each_run(length, [&](int64_t start, int64_t count) {
    const float* x = read(row + start, count);
    sum += sweep_sum(count, [=](auto at) { return exp(at.load(x) - shift); });
  });
  return sum;
}

template <class Formula>
void map_row(Reader& read, Writer& writer, int64_t row, int64_t length, Formula formula) {
  for_each_run(length, [&](int64_t start, int64_t count) {
    const float* x = read(row + start, count);
    float* y = writer.open(row + start);
    sweep(count, [=](auto at) { at.store(y, formula(at.load(x))); });
    writer.commit(row + start, count);
  });
}

void log_softmax_row(Reader& read, Writer& writer, int64_t row, int64_t length) {
  const float shift = row_max(read, row, length);
  const float log_sum = std::log(static_cast<float>(row_sum_of_exp(read, row, length, shift)));
  // Adding the two first would lose log_sum beside a large shift.
  map_row(read, writer, row, length, [=](Packet x) { return x - shift - log_sum; });
}

void softmax_row(Reader& read, Writer& writer, int64_t row, int64_t length) {
  const float shift = row_max(read, row, length);
  if (!writer.keeps(length)) {
    const float scale = 1 / static_cast<float>(row_sum_of_exp(read, row, length, shift));
    return map_row(read, writer, row, length, [=](Packet x) { return exp(x - shift) * scale; });
  }
  double sum = 0;
  for_each_run(length, [&](int64_t start, int64_t count) {
    const float* x = read(row + start, count);
    float* y = writer.open(row + start);
    sum += sweep_sum(count, [=](auto at) {
      const Packet power = exp(at.load(x) - shift);
      at.store(y, power);
      return power;
    });
  });
  const float scale = 1 / static_cast<float>(sum);
  for_each_run(length, [&](int64_t start, int64_t count) {
    float* y = writer.open(row + start);
    sweep(count, [=](auto at) { at.store(y, at.load(y) * scale); });
    writer.commit(row + start, count);
  });
}

void run_softmax(const View& out, const View& input, bool logarithmic) {
  const int64_t length = out.shape.back();
  const auto run_row = logarithmic ? log_softmax_row : softmax_row;
  parallel_for(out.numel() / length, length * kExpCost, [&](int64_t row, int64_t end) {
    Reader read(input);
    Writer writer(out);
    for (; row < end; ++row) run_row(read, writer, row * length, length);
  });
}

// With y the output and g its gradient, the input's is y * (g - sum(g * y)), or for the logarithm
// g - exp(y) * sum(g).
template <bool kLogarithmic, class Read>
void backward_row(Read& read_grad, Read& read_output, Writer& writer, int64_t row, int64_t length) {
  double total = 0;
  for_each_run(length, [&](int64_t start, int64_t count) {
    const auto g = read_grad(row + start, count);
    const auto y = kLogarithmic ? g : read_output(row + start, count);
    total += sweep_sum(
        count, [=](auto at) { return kLogarithmic ? at.load(g) : at.load(g) * at.load(y); });
  });
  const auto sum = static_cast<float>(total);
  for_each_run(length, [&](int64_t start, int64_t count) {
    const auto g = read_grad(row + start, count);
    const auto y = read_output(row + start, count);
    float* result = writer.open(row + start);
    sweep(count, [=](auto at) {
      at.store(result,
               kLogarithmic ? at.load(g) - exp(at.load(y)) * sum : at.load(y) * (at.load(g) - sum));
    });
    writer.commit(row + start, count);
  });
}

template <class Read>
void backward_rows(const View& grad_input, const View& grad_output, const View& output,
                   bool logarithmic) {
  const int64_t length = output.shape.back();
  const auto run_row = logarithmic ? backward_row<true, Read> : backward_row<false, Read>;
  const int64_t cost = length * (logarithmic ? kExpCost : 2);
  parallel_for(output.numel() / length, cost, [&](int64_t row, int64_t end) {
    Read read_grad(grad_output);
    Read read_output(output);
    Writer writer(grad_input);
    for (; row < end; ++row) run_row(read_grad, read_output, writer, row * length, length);
  });
}

void run_backward(const View& grad_input, const View& grad_output, const View& output,
                  bool logarithmic) {
  const bool direct = grad_output.dtype == DType::BFloat16 && output.dtype == DType::BFloat16;
  const auto run = direct ? backward_rows<BFloat16Reader> : backward_rows<Reader>;
  run(grad_input, grad_output, output, logarithmic);
}

const Provide kSoftmax(softmax, run_softmax);
const Provide kSoftmaxBackward(softmax_backward, run_backward);

}  // namespace
}  // namespace hostnpu::kernels
