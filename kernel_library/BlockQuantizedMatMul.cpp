// MatMul [-> Add] of floats and DequantizeLinear of int8 or int4 weights, with a scale for each block of their depth
#define KERNELS_NARROW
#include "quantized/block_product.hpp"
#include "quantized/graph.hpp"

namespace kernels {

class BlockQuantizedMatMul : public mkb::Kernel {
 public:
  KERNELS_SETUP void prepare(const mkb::Op& op) override {
    const Biased result = split_bias(op, result_name(op));
    const GraphNode& product = writer(op, result.product, "MatMul");
    input_ = graph_input(op, product.inputs[0]);
    require(op.input(input_).dtype() == DType::Float32, "the input must be float32");
    const BlockWeights weights = read_blocks(op, writer(op, product.inputs[1], "DequantizeLinear"));
    const int64_t rows = op.input(input_).size() / weights.depth;
    const auto bias = result.bias.empty() ? std::vector<float>{} : for_each_column(op, result.bias, weights.columns);
    const bool four_bits = std::all_of(weights.values.begin(), weights.values.end(),
                                       [](int8_t weight) { return -8 <= weight && weight < 8; });
    product_ = four_bits ? choose<NibbleFormat>(rows, weights, bias) : choose<ByteFormat>(rows, weights, bias);
  }

  void run(const mkb::Op& op) override {
    product_->run(op, op.input(input_).data<float>(), op.output(0).data<float>());
  }

 private:
  // Each sum takes two registers, one of integers and one of floats.
  static constexpr int kTileRows = kRegisters / 4, kTileVectors = 1;

  template <template <int, int> class Format>
  static std::unique_ptr<BlockMethod> choose(int64_t rows, const BlockWeights& weights,
                                             const std::vector<float>& bias) {
    if (rows <= 2) return std::make_unique<BlockProduct<Format<1, 4>>>(rows, weights, bias);
    return std::make_unique<BlockProduct<Format<kTileRows, kTileVectors>>>(rows, weights, bias);
  }

  // One scale for each column, or one for all, counts as a single block.
  static BlockWeights read_blocks(const mkb::Op& op, const GraphNode& node) {
    const Shape& shape = constant(op, node.inputs[0]).shape();
    require(shape.size() == 2 && volume(shape) > 0, "the weights must be a matrix that is not empty");
    const int64_t depth = shape[0], columns = shape[1], block = node.attr<int64_t>("block_size", 0);
    BlockWeights weights{depth, columns, block ? std::min(block, depth) : depth, {}, float_values(op, node.inputs[1])};
    require(
        (!block && weights.scales.size() == 1) || resolve_axis(node.attr<int64_t>("axis", 1), shape) == (block ? 0 : 1),
        "the weights' blocks must lie along their first axis, or their scales along the second");
    weights.scales = for_each_channel(weights.scales, divide_up(depth, weights.block) * columns);
    const Integers values = integers(op, node, 0), zero_points = integers(op, node, 2);
    weights.values.resize(values.size);
    for (int64_t k = 0; k < depth; ++k) {
      const int64_t first = k / weights.block * columns;
      for (int64_t c = 0; c < columns; ++c) {
        const int32_t zero_point = zero_points[zero_points.size == 1 ? 0 : first + c];
        weights.values[k * columns + c] = without_zero_point(values[k * columns + c], zero_point);
      }
    }
    return weights;
  }

  int input_ = 0;
  std::unique_ptr<BlockMethod> product_;
};

}  // namespace kernels

MKB_KERNEL(kernels::BlockQuantizedMatMul)
