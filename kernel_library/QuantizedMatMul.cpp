// DequantizeLinear of the input and the weights -> MatMul or Gemm [-> Add] -> QuantizeLinear
#define KERNELS_NARROW
#include "quantized/byte_product.hpp"
#include "quantized/requantizer.hpp"

namespace kernels {

class QuantizedMatMul : public mkb::Kernel {
 public:
  KERNELS_SETUP void prepare(const mkb::Op& op) override {
    const QdqLayer layer = read_layer(op);
    input_ = layer.input, is_unsigned_ = layer.in.is_unsigned;
    depth_ = layer.weights.depth, columns_ = layer.weights.channels, rows_ = op.input(input_).size() / depth_;
    product_ = std::make_unique<ByteProduct>(rows_, layer.weights);
    requantizer_ = std::make_unique<Requantizer>(layer);
    for (const Term term : kTerms) {
      terms_[term] = product_->column_table<int32_t>([&](int64_t c) { return requantizer_->term(term, layer, c); });
    }
  }

  void run(const mkb::Op& op) override {
    const int8_t *x = op.input(input_).data<int8_t>(), *end = x + op.input(input_).size();
    const auto read = [x, end, depth = depth_, is_unsigned = is_unsigned_](int64_t row, int64_t k) KERNELS_INLINE {
      const Bytes bytes = load_before(x + row * depth + k, end);
      return is_unsigned ? flip_sign(bytes) : bytes;
    };
    int8_t* const y = op.output(0).data<int8_t>();
    const std::array terms{terms_[kStart].data(), terms_[kMultiplier].data(), terms_[kAddend].data()};
    const int64_t rows = rows_, columns = columns_;
    const auto finish = [=, requantize = *requantizer_](const auto& tile, int64_t row, int64_t column) KERNELS_INLINE {
      const auto bytes =
          requantize.rows(tile, [&](Term term, int r, int v) { return tile.by_column(terms[term], column, r, v); });
      unroll<std::tuple_size_v<decltype(bytes)>>([&](int r) KERNELS_INLINE {
        if (row + r < rows) store_bytes(y + (row + r) * columns + column, bytes[r], columns - column);
      });
    };
    product_->run(op, read, terms[kStart], finish);
  }

 private:
  static QdqLayer read_layer(const mkb::Op& op) {
    auto [name, bias] = split_bias(op, writer(op, result_name(op), "QuantizeLinear").inputs[0]);
    const GraphNode* gemm = find_writer(op, name, "Gemm");
    const GraphNode& product = gemm ? *gemm : writer(op, name, "MatMul");
    require(weight_shape(op, product).size() == 2, "the weights must be a matrix");
    require(product.attr<int64_t>("transA", 0) == 0 && product.attr<float>("alpha", 1) == 1 &&
                product.attr<float>("beta", 1) == 1,
            "this kernel takes a Gemm with the default transA, alpha and beta");
    if (product.has_input(2)) {
      require(bias.empty(), "this kernel takes one bias, in Gemm or in Add");
      bias = product.inputs[2];
    }
    return read_qdq(op, product, product.attr<int64_t>("transB", 0) ? 0 : 1, bias);
  }

  int input_ = 0;
  bool is_unsigned_ = false;
  int64_t rows_ = 0, depth_ = 0, columns_ = 0;
  std::unique_ptr<ByteProduct> product_;
  std::unique_ptr<Requantizer> requantizer_;
  std::array<std::vector<int32_t>, kTerms.size()> terms_;
};

}  // namespace kernels

MKB_KERNEL(kernels::QuantizedMatMul)
