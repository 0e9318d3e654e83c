// Builds in the kernels of single operators that networks often need. For a graph that needs others, mkb adds their
// lines to this list.
#pragma once

#include "chaining.hpp"

#define KERNELS_PASTE(left, right) left##right
#define KERNELS_NUMBERED(name, number) KERNELS_PASTE(name, number)

#pragma push_macro("MKB_KERNEL")
#undef MKB_KERNEL
#define MKB_KERNEL(...)                                       \
  static const bool KERNELS_NUMBERED(offered_, __COUNTER__) = \
      kernels::graph::offer(__FILE__, []() -> mkb::Kernel* { return new __VA_ARGS__(); });

#include "../Add.cpp"
#include "../And.cpp"
#include "../Cast.cpp"
#include "../Div.cpp"
#include "../Equal.cpp"
#include "../Erf.cpp"
#include "../Gather.cpp"
#include "../IsNaN.cpp"
#include "../MatMul.cpp"
#include "../Mul.cpp"
#include "../Neg.cpp"
#include "../Not.cpp"
#include "../PRelu.cpp"
#include "../Pow.cpp"
#include "../Reciprocal.cpp"
#include "../ReduceMean.cpp"
#include "../Resize.cpp"
#include "../Softmax.cpp"
#include "../Sqrt.cpp"
#include "../Sub.cpp"
#include "../Trilu.cpp"
#include "../Where.cpp"

#pragma pop_macro("MKB_KERNEL")
