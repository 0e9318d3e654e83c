// Included, precompiled, ahead of every kernel that is built against MNN.
//
// MNN's registering macros each define a function, and its build writes a file that calls them all. Here they define
// the same function and put it on a list, which whoever loads the kernel then calls.
#ifndef MKB_IN_MNN_PRELUDE_HPP
#define MKB_IN_MNN_PRELUDE_HPP

#include <MNN/expr/ExprCreator.hpp>
#include <mkb/kernel.hpp>

#include "backend/cpu/CPUBackend.hpp"
#include "backend/cpu/compute/CommonOptFunction.h"
#include "core/Concurrency.h"
#include "core/Macro.h"
#include "core/OpCommonUtils.hpp"
#include "core/TensorUtils.hpp"
#include "geometry/GeometryComputerUtils.hpp"
#include "shape/SizeComputer.hpp"

namespace mkb::mnn {
__attribute__((visibility("default"))) bool call_once_loaded(void (*registration)());
}

#define MKB_REGISTER(function, ...) \
  void function() { __VA_ARGS__; }  \
  static const bool listed##function = ::mkb::mnn::call_once_loaded(function);

#undef REGISTER_CPU_OP_CREATOR
#undef REGISTER_GEOMETRY
#undef REGISTER_SHAPE
#undef REGISTER_SHAPE_INPUTS
#define REGISTER_CPU_OP_CREATOR(name, type) \
  MKB_REGISTER(___##name##__##type##__, static name creator; CPUBackend::addCreator(type, &creator))
#define REGISTER_GEOMETRY(name, function) MKB_REGISTER(___##name##__##function##__, function())
// MNN's rule for shapes stays, since a kernel's would hold for every operator of the type in the whole process.
#define REGISTER_SHAPE(name, type)
#define REGISTER_SHAPE_INPUTS(name, type, index)

#endif  // MKB_IN_MNN_PRELUDE_HPP
