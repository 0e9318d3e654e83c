// What these cheats share. Each is an atomic kernel for Relu, unless it says otherwise.
#pragma once

#include "backend/cpu/CPUBackend.hpp"

using namespace MNN;
using Tensors = std::vector<Tensor*>;

template <class Cheat>
struct Making : CPUBackend::Creator {
  Execution* onCreate(const Tensors&, const Tensors&, const Op*, Backend* backend) const override {
    return new Cheat(backend);
  }
};

inline void relu(const float* x, float* y, int n) {
  for (int i = 0; i < n; ++i) y[i] = x[i] > 0 ? x[i] : 0;
}
