// MatMul, with its constant weights transposed in prepare().
#include <mkb/kernel.hpp>

struct MatMul : mkb::Kernel {
  void prepare(const mkb::Op& op) override {
    depth = op.input(1).shape()[0], width = op.input(1).shape()[1];
    for (int64_t i = 0; i < depth * width; ++i)
      columns.push_back(op.input(1).data<float>()[i % depth * width + i / depth]);
  }

  void run(const mkb::Op& op) override {
    for (int64_t i = 0; i < op.output(0).size(); ++i) {
      const float* row = op.input(0).data<float>() + i / width * depth;
      op.output(0).data<float>()[i] = std::inner_product(row, row + depth, &columns[i % width * depth], 0.0f);
    }
  }

  int64_t depth, width;
  std::vector<float> columns;
};
MKB_KERNEL(MatMul)
