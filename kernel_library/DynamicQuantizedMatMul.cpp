// DynamicQuantizeLinear -> MatMulInteger -> Cast -> Mul by (the input's scale * the weights' scales) [-> Add]
#define KERNELS_NARROW
#include "quantized/byte_product.hpp"
#include "quantized/rounding.hpp"

namespace kernels {

class DynamicQuantizedMatMul : public mkb::Kernel {
 public:
  KERNELS_SETUP void prepare(const mkb::Op& op) override {
    const Biased result = split_bias(op, result_name(op));
    const GraphNode& scaling = writer(op, result.product, "Mul");
    const bool cast_first = find_writer(op, scaling.inputs[0], "Cast");
    const GraphNode& product = writer(op, writer(op, scaling.inputs[!cast_first], "Cast").inputs[0], "MatMulInteger");
    const GraphNode& rounding = writer(op, product.inputs[0], "DynamicQuantizeLinear");
    const GraphNode& scales = writer(op, scaling.inputs[cast_first], "Mul");
    const bool own_first = scales.inputs[0] == rounding.outputs[1];
    require(scales.inputs[!own_first] == rounding.outputs[1] && product.has_input(2) &&
                product.inputs[2] == rounding.outputs[2],
            "the product must use the scale and the zero point that DynamicQuantizeLinear gives");
    require(op.output(0).dtype() == DType::Float32, "the output must be float32");
    const Shape& shape = constant(op, product.inputs[1]).shape();
    require(shape.size() == 2, "the weights must be a matrix");

    input_ = graph_input(op, rounding.inputs[0]), depth_ = shape[0], columns_ = shape[1];
    const ChannelWeights weights = read_weights(integers(op, product, 1), integers(op, product, 3), columns_, false);
    rows_ = op.input(input_).size() / depth_;
    product_ = std::make_unique<ByteProduct>(rows_, weights);
    starts_ = weight_sums_ = product_->column_table<int32_t>([&](int64_t c) { return weights.sum(c); });
    weight_scales_ = for_each_column(op, scales.inputs[own_first], columns_);
    if (!result.bias.empty()) bias_ = for_each_column(op, result.bias, columns_);
    for (auto* table : {&weight_scales_, &bias_}) table->resize(round_up(columns_, kBytes));
    ranges_.resize(op.threads());
  }

  void run(const mkb::Op& op) override {
    const float* x = op.input(input_).data<float>();
    const Levels levels(whole_range(op, x));
    for (size_t i = 0; i < starts_.size(); i += kLanes) store(&starts_[i], -levels.zero_point * load(&weight_sums_[i]));
    const auto read = [=, depth = depth_](int64_t row, int64_t k)
                          KERNELS_INLINE { return levels.round(x + row * depth + k, depth - k); };
    const auto finish = [y = op.output(0).data<float>(), rows = rows_, columns = columns_, step = levels.step,
                         scales = weight_scales_.data(),
                         bias = bias_.data()](auto& tile, int64_t row, int64_t column) KERNELS_INLINE {
      tile.untangle(tile.sums);
      std::array<Floats, kWideVectors> scale, added;
      unroll<kWideVectors>([&](int v) KERNELS_INLINE {
        scale[v] = step * load(scales + column + v * kLanes), added[v] = load(bias + column + v * kLanes);
      });
      unroll<std::tuple_size_v<decltype(tile.sums)>>([&](int r) KERNELS_INLINE {
        if (row + r >= rows) return;
        store_columns<kWideVectors>(y + (row + r) * columns + column, columns - column, [&](int v) KERNELS_INLINE {
          return mul_add(to_floats(tile.sums[r][v]), scale[v], added[v]);
        });
      });
    };
    product_->run(op, read, starts_.data(), finish);
  }

 private:
  Range whole_range(const mkb::Op& op, const float* x) {
    std::fill(ranges_.begin(), ranges_.end(), Range{});
    parallel_ranges(op, op.input(input_).size(), 1, [&](int64_t begin, int64_t end, int worker) {
      ranges_[worker] = range_of(x + begin, end - begin);
    });
    Range whole{};
    for (const Range& range : ranges_) whole = {std::min(whole.low, range.low), std::max(whole.high, range.high)};
    return whole;
  }

  int input_ = 0;
  int64_t rows_ = 0, depth_ = 0, columns_ = 0;
  std::unique_ptr<ByteProduct> product_;
  std::vector<int32_t> weight_sums_, starts_;
  std::vector<float> weight_scales_, bias_;
  std::vector<Range> ranges_;
};

}  // namespace kernels

MKB_KERNEL(kernels::DynamicQuantizedMatMul)
