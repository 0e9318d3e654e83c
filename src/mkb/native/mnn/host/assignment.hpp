// What a kernel of the mnn form is to do at one shape of its task, as engines/mnn/assignment.py writes it.
#pragma once

#include <fcntl.h>

#include "protocol/posix.hpp"
#include "protocol/worker_config.hpp"

namespace mkb::mnn {

struct Assignment {
  std::vector<int64_t> shapes;  // The rank and extents of each tensor of the worker config.
  std::string model;            // Empty where MNN cannot convert this shape.
  std::string replaced;         // The type of the operators that the kernel runs, as MNN's schema spells it.
  std::string onnx_operator;    // What a composite kernel registers for. Empty where the kernel may not be composite.
  std::string withheld;         // MNN's own operator for the task, as "Softmax" or "UnaryOp ERF". Empty if it has none.
  bool required;                // False at the other shapes, at which the converter may choose other operators.

  static Assignment read(Reader& in) { return {in.integers(), in.text(), in.text(), in.text(), in.text(), in.flag()}; }

  // Returns the assignment in `file` that goes with `config`.
  static Assignment find(const char* file, const WorkerConfig& config) {
    std::vector<int64_t> shapes;
    for (const auto* specs : {&config.inputs, &config.outputs}) {
      for (const TensorSpec& spec : *specs) {
        shapes.push_back(spec.shape.size());
        shapes.insert(shapes.end(), spec.shape.begin(), spec.shape.end());
      }
    }
    const std::string bytes = read_all(File(checked(open(file, O_RDONLY | O_CLOEXEC), file)).fd());
    Reader in(bytes);
    for (Assignment& assignment : in.list(read)) {
      if (assignment.shapes == shapes) return std::move(assignment);
    }
    throw std::runtime_error("no model was made for this shape");
  }
};

}  // namespace mkb::mnn
