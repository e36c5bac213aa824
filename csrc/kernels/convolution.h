// Convolutions. With the images on the wide side of the window and the features on the other,
// features = weight @ patches(images). Each kernel solves that equation for one of its terms.
#pragma once

#include <array>
#include <cstdint>

#include "kernels/kernel.h"
#include "kernels/view.h"
#include "kernels/window.h"

namespace hostnpu::kernels {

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
