#include "kernels/normalization.h"

#include <cmath>

#include "kernels/loops/parallel.h"
#include "kernels/loops/runs.h"
#include "kernels/loops/sweep.h"

namespace hostnpu::kernels {
namespace {

using Reader = RunReader<float>;
using Writer = RunWriter<float>;

constexpr int64_t kCost = 3;  // Passes over an element.

// The elements that share their statistics: `lines` stretches of `length`, `step` apart.
struct Group {
  int64_t first;
  int64_t length;
  int64_t lines = 1;
  int64_t step = 0;

  double size() const { return static_cast<double>(lines * length); }

  // Calls visit(offset, column, count) on each run.
  template <class Visitor>
  [[gnu::always_inline]] void for_each(const Visitor& visit) const {
    for (int64_t line = 0; line < lines; ++line) {
      for_each_run(length, [&](int64_t column, int64_t count) {
        visit(first + line * step + column, column, count);
      });
    }
  }
};

Group channel_of(const View& input, int64_t channel) {
  return {channel * input.shape[2], input.shape[2], input.shape[0],
          input.shape[1] * input.shape[2]};
}

template <class Read, class Term>
double mean_of(const Group& group, Read& read, Term term) {
  double sum = 0;
  group.for_each([&](int64_t offset, int64_t /*column*/, int64_t count) {
    const auto x = read(offset, count);
    sum += sweep_sum(count, [=](auto at) { return term(at.load(x)); });
  });
  return sum / group.size();
}

struct Moments {
  float mean;
  double variance;
};

// In two passes: the mean square less the squared mean would cancel when the mean is large.
template <class Read>
Moments moments_of(const Group& group, Read& read, bool centred) {
  const auto mean =
      static_cast<float>(centred ? mean_of(group, read, [](Packet x) { return x; }) : 0);
  return {mean, mean_of(group, read, [=](Packet x) { return (x - mean) * (x - mean); })};
}

float rstd_of(double variance, double eps) {
  return 1 / std::sqrt(static_cast<float>(variance + eps));
}

float* at_or_null(const View& view, int64_t index) {
  return view.data == nullptr ? nullptr : view.as<float>() + index;
}

float value_or(const View& view, int64_t index, float absent) {
  return view.data == nullptr ? absent : view.as<float>()[index];
}

void set_if_present(const View& view, int64_t index, double value) {
  if (view.data != nullptr) view.as<float>()[index] = static_cast<float>(value);
}

struct PacketPair {
  Packet first{};
  Packet second{};
};

// With g the gradient of the normalised values, the sums of g and of g * (x - mean).
struct GradientSums {
  double plain = 0;
  double weighted = 0;

  // terms(at) gives g and x - mean.
  template <class Terms>
  void add(int64_t count, Terms terms) {
    const auto step = [=](PacketPair sums, auto at) {
      const auto [grad, deviation] = terms(at);
      return PacketPair{sums.first + at.trim(grad), sums.second + at.trim(grad * deviation)};
    };
    const auto sums = sweep_fold(count, PacketPair{}, step, [](PacketPair a, PacketPair b) {
      return PacketPair{a.first + b.first, a.second + b.second};
    });
    plain += Eigen::internal::predux(sums.first);
    weighted += Eigen::internal::predux(sums.second);
  }
};

void run_layer_norm(const LayerNorm& problem) {
  const int64_t length = problem.input.shape[1];
  parallel_for(problem.input.shape[0], length * kCost, [&](int64_t row, int64_t end) {
    Reader read(problem.input);
    Writer writer(problem.out);
    for (; row < end; ++row) {
      const Group group{row * length, length};
      const Moments moments = moments_of(group, read, problem.centred && length > 0);
      const float mean = moments.mean;
      const float rstd = rstd_of(moments.variance, problem.eps);
      group.for_each([&](int64_t offset, int64_t column, int64_t count) {
        const float* x = read(offset, count);
        const float* weight = at_or_null(problem.weight, column);
        const float* bias = at_or_null(problem.bias, column);
        float* out = writer.open(offset);
        sweep(count, [=](auto at) {
          Packet y = (at.load(x) - mean) * rstd;
          if (weight != nullptr) y *= at.load(weight);
          if (bias != nullptr) y += at.load(bias);
          at.store(out, y);
        });
        writer.commit(offset, count);
      });
      set_if_present(problem.mean, row, mean);
      set_if_present(problem.rstd, row, rstd);
    }
  });
}

void run_group_norm(const LayerNorm& problem) {
  const int64_t channels = problem.input.shape[2];
  const int64_t plane = problem.input.shape[3];
  const int64_t groups = problem.input.shape[1];
  const int64_t length = channels * plane;
  parallel_for(problem.input.shape[0] * groups, length * kCost, [&](int64_t row, int64_t end) {
    Reader read(problem.input);
    Writer writer(problem.out);
    for (; row < end; ++row) {
      const Group group{row * length, length};
      const Moments moments = moments_of(group, read, problem.centred && length > 0);
      const float mean = moments.mean;
      const float rstd = rstd_of(moments.variance, problem.eps);
      group.for_each([&](int64_t offset, int64_t column, int64_t count) {
        const float* x = read(offset, count);
        float* out = writer.open(offset);
        const int64_t first = row % groups * channels;
        for (int64_t done = 0, channel = column / plane; done < count; ++channel) {
          const int64_t next = std::min(count, (channel + 1) * plane - column);
          const float weight = value_or(problem.weight, first + channel, 1);
          const float bias = value_or(problem.bias, first + channel, -0.0F);
          sweep(next - done, [=](auto at) {
            at.store(out + done, (at.load(x + done) - mean) * rstd * weight + bias);
          });
          done = next;
        }
        writer.commit(offset, count);
      });
      set_if_present(problem.mean, row, mean);
      set_if_present(problem.rstd, row, rstd);
    }
  });
}

// What one thread of a backward pass reads and writes through.
struct GradientRuns {
  Reader grad_output;
  Reader input;
  Writer grad_input;

  template <class Problem>
  explicit GradientRuns(const Problem& problem)
      : grad_output(problem.grad_output),
        input(problem.input),
        grad_input(problem.grad_input.data == nullptr ? problem.input : problem.grad_input) {}
};

void layer_norm_backward_row(const LayerNormBackward& problem, GradientRuns& runs, int64_t row,
                             int64_t part) {
  const int64_t length = problem.input.shape[1];
  const Group group{row * length, length};
  const float mean = value_or(problem.mean, row, 0);
  const float rstd = problem.rstd.as<float>()[row];
  GradientSums sums;
  group.for_each([&](int64_t offset, int64_t column, int64_t count) {
    const float* dy = runs.grad_output(offset, count);
    const float* x = runs.input(offset, count);
    const float* weight = at_or_null(problem.weight, column);
    float* grad_weight = at_or_null(problem.weight_parts, part * length + column);
    float* grad_bias = at_or_null(problem.bias_parts, part * length + column);
    sums.add(count, [=](auto at) {
      const Packet grad = at.load(dy);
      const Packet deviation = at.load(x) - mean;
      if (grad_weight != nullptr) {
        at.store(grad_weight, multiply_add(grad, deviation * rstd, at.load(grad_weight)));
        at.store(grad_bias, at.load(grad_bias) + grad);
      }
      return PacketPair{weight == nullptr ? grad : grad * at.load(weight), deviation};
    });
  });
  if (problem.grad_input.data == nullptr) return;
  const auto shift =
      static_cast<float>(problem.mean.data == nullptr ? 0 : sums.plain / group.size());
  const auto slope = static_cast<float>(sums.weighted / group.size() * rstd * rstd);
  group.for_each([&](int64_t offset, int64_t column, int64_t count) {
    const float* dy = runs.grad_output(offset, count);
    const float* x = runs.input(offset, count);
    const float* weight = at_or_null(problem.weight, column);
    float* dx = runs.grad_input.open(offset);
    sweep(count, [=](auto at) {
      const Packet grad = weight == nullptr ? at.load(dy) : at.load(dy) * at.load(weight);
      at.store(dx, (grad - shift - (at.load(x) - mean) * slope) * rstd);
    });
    runs.grad_input.commit(offset, count);
  });
}

void run_layer_norm_backward(const LayerNormBackward& problem) {
  const int64_t rows = problem.input.shape[0];
  const int64_t length = problem.input.shape[1];
  const int64_t cost = problem.part_rows * length * kCost;
  parallel_for(ceil_div(rows, problem.part_rows), cost, [&](int64_t part, int64_t end) {
    GradientRuns runs(problem);
    for (; part < end; ++part) {
      if (problem.weight_parts.data != nullptr) {
        std::fill_n(problem.weight_parts.as<float>() + part * length, length, 0);
        std::fill_n(problem.bias_parts.as<float>() + part * length, length, 0);
      }
      const int64_t last = std::min(rows, (part + 1) * problem.part_rows);
      for (int64_t row = part * problem.part_rows; row < last; ++row) {
        layer_norm_backward_row(problem, runs, row, part);
      }
    }
  });
}

void update_running(const View& running, int64_t channel, double value, double momentum) {
  set_if_present(running, channel,
                 momentum * value + (1 - momentum) * value_or(running, channel, 0));
}

template <class Read>
void batch_norm_channel(const BatchNorm& problem, Read& read, Writer& writer, int64_t channel) {
  const Group group = channel_of(problem.input, channel);
  Moments moments{value_or(problem.running_mean, channel, 0),
                  value_or(problem.running_var, channel, 0)};
  if (problem.training) {
    moments = moments_of(group, read, /*centred=*/true);
    const double unbiased = moments.variance * group.size() / (group.size() - 1);
    update_running(problem.running_mean, channel, moments.mean, problem.momentum);
    update_running(problem.running_var, channel, unbiased, problem.momentum);
  }
  const bool degenerate = problem.training && moments.variance == 0 && problem.eps == 0;
  const float mean = moments.mean;
  const float rstd = degenerate ? 0 : rstd_of(moments.variance, problem.eps);
  const Packet scale = splat(rstd * value_or(problem.weight, channel, 1));
  const Packet bias = splat(value_or(problem.bias, channel, 0));
  group.for_each([&](int64_t offset, int64_t /*column*/, int64_t count) {
    const auto x = read(offset, count);
    float* out = writer.open(offset);
    sweep(count, [=](auto at) { at.store(out, multiply_add(at.load(x) - mean, scale, bias)); });
    writer.commit(offset, count);
  });
  set_if_present(problem.mean, channel, mean);
  set_if_present(problem.rstd, channel, rstd);
}

void run_batch_norm(const BatchNorm& problem) {
  const Dims& shape = problem.input.shape;
  const int64_t cost = shape[0] * shape[2] * (problem.training ? kCost : 1);
  parallel_for(shape[1], cost, [&](int64_t channel, int64_t end) {
    Writer writer(problem.out);
    const auto run = [&](auto read) {
      for (; channel < end; ++channel) batch_norm_channel(problem, read, writer, channel);
    };
    const View& input = problem.input;
    input.dtype == DType::BFloat16 ? run(BFloat16Reader(input)) : run(Reader(input));
  });
}

void batch_norm_backward_channel(const BatchNormBackward& problem, GradientRuns& runs,
                                 int64_t channel) {
  const Group group = channel_of(problem.input, channel);
  const bool training = problem.training;
  const float mean = problem.mean.as<float>()[channel];
  const float spread = problem.spread.as<float>()[channel];
  const float rstd = training ? spread : rstd_of(spread, problem.eps);
  GradientSums sums;
  group.for_each([&](int64_t offset, int64_t /*column*/, int64_t count) {
    const float* dy = runs.grad_output(offset, count);
    const float* x = runs.input(offset, count);
    sums.add(count, [=](auto at) { return PacketPair{at.load(dy), at.load(x) - mean}; });
  });
  set_if_present(problem.grad_weight, channel, sums.weighted * rstd);
  set_if_present(problem.grad_bias, channel, sums.plain);
  if (problem.grad_input.data == nullptr) return;
  const auto shift = static_cast<float>(sums.plain / group.size());
  const auto slope = static_cast<float>(sums.weighted / group.size() * rstd * rstd);
  const float scale = rstd * value_or(problem.weight, channel, 1);
  group.for_each([&](int64_t offset, int64_t /*column*/, int64_t count) {
    const float* dy = runs.grad_output(offset, count);
    const float* x = training ? runs.input(offset, count) : nullptr;
    float* dx = runs.grad_input.open(offset);
    sweep(count, [=](auto at) {
      const Packet grad = at.load(dy);
      at.store(dx, (training ? grad - shift - (at.load(x) - mean) * slope : grad) * scale);
    });
    runs.grad_input.commit(offset, count);
  });
}

void run_batch_norm_backward(const BatchNormBackward& problem) {
  const Dims& shape = problem.input.shape;
  parallel_for(shape[1], shape[0] * shape[2] * kCost, [&](int64_t channel, int64_t end) {
    GradientRuns runs(problem);
    for (; channel < end; ++channel) batch_norm_backward_channel(problem, runs, channel);
  });
}

const Provide kLayerNorm(layer_norm, run_layer_norm);
const Provide kGroupNorm(group_norm, run_group_norm);
const Provide kLayerNormBackward(layer_norm_backward, run_layer_norm_backward);
const Provide kBatchNorm(batch_norm, run_batch_norm);
const Provide kBatchNormBackward(batch_norm_backward, run_batch_norm_backward);

}  // namespace
}  // namespace hostnpu::kernels
