#include "kernels/loss.h"

#include <array>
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

// One element for each sample, converted together. An ignored label gets 0.
template <class T>
class Picked {
 public:
  static constexpr int64_t kMaxSamples = 256;

  Picked(const View& view, int64_t first_sample, std::span<const int64_t> targets,
         int64_t ignore_index) {
    const int64_t size = size_of(view.dtype);
    const int64_t sample_step = view.rank() == 2 ? view.strides[0] * size : 0;
    const int64_t class_step = view.strides.back() * size;
    std::array<T, kMaxSamples> codes;
    const auto pick = [&]<class Code>(Code* out) {
      const std::byte* row = view.data + first_sample * sample_step;
      for (const int64_t label : targets) {
        *out++ =
            label == ignore_index ? 0 : *reinterpret_cast<const Code*>(row + label * class_step);
        row += sample_step;
      }
    };
    if (size == sizeof(T)) {
      pick(values_.data());
    } else {
      pick(reinterpret_cast<uint16_t*>(codes.data()));
      Converter(view.dtype, kDTypeOf<T>)(values_.data(), codes.data(), std::ssize(targets));
    }
  }

  double operator[](int64_t index) const { return values_[index]; }

 private:
  std::array<T, kMaxSamples> values_;
};

template <class T>
void nll_loss_in(const View& loss, const View& total_weight, const View& scores,
                 const Labels& labels) {
  const std::span targets = checked_targets(labels);
  const bool reduces = labels.reduction != LossReduction::None;
  RunWriter<double> writer(loss);
  double loss_sum = 0;
  double weight_sum = 0;
  for (int64_t first = 0; first < std::ssize(targets); first += Picked<T>::kMaxSamples) {
    const int64_t count = std::min(Picked<T>::kMaxSamples, std::ssize(targets) - first);
    const Picked<T> weight(labels.weight, first, targets.subspan(first, count),
                           labels.ignore_index);
    const Picked<T> score(scores, first, targets.subspan(first, count), labels.ignore_index);
    for (int64_t sample = 0; sample < count; ++sample) {
      loss_sum -= weight[sample] * score[sample];
      weight_sum += weight[sample];
    }
    for (int64_t sample = 0; !reduces && sample < count; ++sample) {
      const bool is_ignored = targets[first + sample] == labels.ignore_index;
      writer.put((first + sample) * loss.strides[0],
                 is_ignored ? 0 : -weight[sample] * score[sample]);
    }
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
