// Takes all that it knows of graph_contract.yaml from the nodes, and throws where they are not as promised.
#include <mkb/kernel.hpp>

#define EXPECT(holds) \
  if (!(holds)) throw std::logic_error(#holds)

struct GraphContract : mkb::Kernel {
  void prepare(const mkb::Op& op) override {
    using Names = std::vector<std::string>;
    EXPECT(op.nodes().size() == 3);
    const mkb::GraphNode &activation = op.nodes().back(), &clip = *op.writer(activation.inputs[0]);
    const mkb::GraphNode& transpose = *op.writer(clip.inputs[0]);
    EXPECT(clip.type == "Clip" && clip.inputs == (Names{"turned", "", "top"}) && clip.outputs == Names{"capped"});
    EXPECT(clip.has_input(2) && !clip.has_input(1) && !clip.has_input(3));
    EXPECT(transpose.attr("perm", std::vector<int64_t>{}) == (std::vector<int64_t>{1, 0}));
    EXPECT(clip.attr<float>("alpha", 7) == 7 && op.attr<float>("alpha", 7) == 7);
    EXPECT(!op.writer("x") && !op.writer("") && op.input_index("turned") == -1 && op.input_index("") == -1);
    EXPECT(op.output_index("y") == 0 && op.output_index("x") == -1);
    input = op.input_index(transpose.inputs[0]);
    top = *op.input(op.input_index(clip.inputs[2])).data<float>();
    alpha = activation.attr<float>("alpha", 0.01f);
  }

  void run(const mkb::Op& op) override {
    const int64_t rows = op.input(input).shape()[0], columns = op.input(input).shape()[1];
    for (int64_t i = 0; i < rows * columns; ++i) {
      const float value = std::min(op.input(input).data<float>()[i], top);
      op.output(0).data<float>()[i % columns * rows + i / columns] = value < 0 ? alpha * value : value;
    }
  }

  int input = 0;
  float top = 0, alpha = 0;
};

MKB_KERNEL(GraphContract)
