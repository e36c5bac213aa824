#include "kernels/loss.h"

#include <cstring>
#include <span>

#include "base/error.h"
#include "kernels/loops/parallel.h"
#include "kernels/loops/runs.h"

namespace hostnpu::kernels {
namespace {

std::span<const int64_t> checked_targets(const Labels& labels) {
  const std::span<const int64_t> targets(labels.target.as<int64_t>(), labels.target.numel());
  const int64_t classes = labels.weight.numel();
  for (const int64_t label : targets) {
    if (label == labels.ignore_index || (label >= 0 && label < classes)) continue;
    fail(Status::KernelFault, "Target ", label, " is out of bounds for ", classes,
         " classes, and is not ignoreIndex, ", labels.ignore_index, '.');
  }
  return targets;
}

template <class T>
void nll_loss_in(const View& loss, const View& total_weight, const View& scores,
                 const Labels& labels) {
  const std::span targets = checked_targets(labels);
  const bool reduces = labels.reduction != LossReduction::None;
  RunReader<T> read_score(scores);
  RunReader<T> read_weight(labels.weight);
  RunWriter<double> writer(loss);
  double loss_sum = 0;
  double weight_sum = 0;
  for (int64_t sample = 0; sample < std::ssize(targets); ++sample) {
    const int64_t label = targets[sample];
    double term = 0;
    if (label != labels.ignore_index) {
      const double weight = *read_weight(label * labels.weight.strides[0], 1);
      term = -weight * *read_score(sample * scores.strides[0] + label * scores.strides[1], 1);
      loss_sum += term;
      weight_sum += weight;
    }
    if (!reduces) writer.put(sample * loss.strides[0], term);
  }
  if (reduces) {
    writer.put(0, labels.reduction == LossReduction::Mean ? loss_sum / weight_sum : loss_sum);
  }
  RunWriter<double>(total_weight).put(0, reduces ? weight_sum : 0);
}

void run_nll_loss(const View& loss, const View& total_weight, const View& scores,
                  const Labels& labels) {
  const auto run = scores.dtype == DType::Double ? nll_loss_in<double> : nll_loss_in<float>;
  run(loss, total_weight, scores, labels);
}

void run_nll_loss_backward(const View& grad_scores, const View& grad_loss, const View& total_weight,
                           const Labels& labels) {
  const std::span targets = checked_targets(labels);
  if (grad_scores.numel() == 0) return;
  const double divisor =
      labels.reduction == LossReduction::Mean ? *RunReader<double>(total_weight)(0, 1) : 1;
  const int64_t classes = grad_scores.shape[1];
  const int64_t row_bytes = classes * size_of(grad_scores.dtype);
  parallel_for(std::ssize(targets), classes / 2 + 16, [&](int64_t sample, int64_t end) {
    RunReader<double> read_grad(grad_loss);
    RunReader<double> read_weight(labels.weight);
    RunWriter<double> writer(grad_scores);
    std::memset(grad_scores.data + sample * row_bytes, 0, (end - sample) * row_bytes);
    for (; sample < end; ++sample) {
      const int64_t label = targets[sample];
      if (label == labels.ignore_index) continue;
      const double grad = *read_grad(sample * grad_loss.strides[0], 1) / divisor;
      const double weight = *read_weight(label * labels.weight.strides[0], 1);
      writer.put(sample * classes + label, -weight * grad);
    }
  });
}

const Provide kNllLoss(nll_loss, run_nll_loss);
const Provide kNllLossBackward(nll_loss_backward, run_nll_loss_backward);

}  // namespace
}  // namespace hostnpu::kernels
