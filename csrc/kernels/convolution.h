// Convolutions. With the images on the wide side of the window and the features on the other,
// features = weight @ patches(images). Each kernel solves that equation for one of its terms.
#pragma once

#include <array>
#include <cstdint>

#include "kernels/kernel.h"
#include "kernels/view.h"

namespace hostnpu::kernels {

// One spatial axis. Output position o reads input positions o * stride - padding + k * dilation.
struct WindowAxis {
  int64_t input = 1;
  int64_t output = 1;
  int64_t kernel = 1;
  int64_t stride = 1;
  int64_t padding = 0;
  int64_t dilation = 1;
};

// The views are contiguous, and may be any mix of FLOAT, FLOAT16 and BF16.
struct Convolution {
  std::array<WindowAxis, 3> axes;
  int64_t groups;
  View images;    // [image, channel, input positions...]
  View weight;    // [feature, channel of its group, kernel positions...]
  View features;  // [image, feature, output positions...]
};

// `bias` is optional: a contiguous FLOAT for each feature.
inline constinit Kernel<void(const Convolution&, const View& bias)> solve_for_features{
    "solve_for_features"};

// Adds to the images, which are FLOAT.
inline constinit Kernel<void(const Convolution&)> solve_for_images{"solve_for_images"};

inline constinit Kernel<void(const Convolution&)> solve_for_weight{"solve_for_weight"};

}  // namespace hostnpu::kernels
