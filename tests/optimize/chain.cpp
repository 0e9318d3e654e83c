#include <mkb/kernel.hpp>

constexpr int kPasses = 1;  // tune: 0, 1

// A graph kernel for chains of Neg and Abs. It refuses any other node in the words of the library's graph kernel.
struct Chain : mkb::Kernel {
  std::vector<std::vector<int64_t>> output_shapes(const mkb::Op& op) override { return {op.input(0).shape()}; }

  void prepare(const mkb::Op& op) override {
    for (size_t i = 0; i < op.nodes().size(); ++i) {
      const std::string& type = op.nodes()[i].type;
      if (type == "Neg" || type == "Abs") continue;
      throw std::invalid_argument("node " + std::to_string(i) + " (" + type + "): not today");
    }
  }

  void run(const mkb::Op& op) override {
    for (int pass = 0; pass < kPasses; ++pass) run_once(op);
  }

  __attribute__((noinline)) static void run_once(const mkb::Op& op) {
    for (int64_t i = 0; i < op.input(0).size(); ++i) {
      float value = op.input(0).data<float>()[i];
      for (const mkb::GraphNode& node : op.nodes()) value = node.type == "Neg" ? -value : std::abs(value);
      op.output(0).data<float>()[i] = value;
    }
  }
};
MKB_KERNEL(Chain)
