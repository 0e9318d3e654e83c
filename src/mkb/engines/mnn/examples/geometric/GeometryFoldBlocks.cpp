#include "core/TensorUtils.hpp"
#include "geometry/GeometryComputer.hpp"

namespace MNN {

// Moves nothing itself: it says where each part of the output comes from, and MNN makes the copies. A region copies
// origin[src.offset + i * src.stride[0] + j * src.stride[1] + k * src.stride[2]] to the like place under dst, for i, j
// and k below its size. Offsets count elements as if both tensors were row-major, even where they are packed.
class GeometryFoldBlocks : public GeometryComputer {
 public:
  bool onCompute(const Op* op, const std::vector<Tensor*>& inputs, const std::vector<Tensor*>& outputs, Context&,
                 CommandBuffer&) const override {
    Tensor* input = inputs[0];
    const int block = op->main_as_DepthSpaceParam()->blockSize();
    const int channels = input->length(1), height = input->length(2), width = input->length(3);
    const int rows = height / block, columns = width / block;

    auto* output = TensorUtils::getDescribe(outputs[0]);
    output->memoryType = Tensor::InsideDescribe::MEMORY_VIRTUAL;
    output->regions.clear();
    for (int image = 0; image < input->length(0); ++image) {
      for (int corner = 0; corner < block * block; ++corner) {
        Tensor::InsideDescribe::Region region;
        region.origin = input;
        region.size[0] = channels;
        region.size[1] = rows;
        region.size[2] = columns;
        region.src.offset = image * channels * height * width + corner / block * width + corner % block;
        region.src.stride[0] = height * width;
        region.src.stride[1] = block * width;
        region.src.stride[2] = block;
        region.dst.offset = (image * block * block + corner) * channels * rows * columns;
        region.dst.stride[0] = rows * columns;
        region.dst.stride[1] = columns;
        region.dst.stride[2] = 1;
        output->regions.push_back(region);
      }
    }
    return true;
  }
};

static void _create() {
  GeometryComputer::registerGeometryComputer(std::make_shared<GeometryFoldBlocks>(), {OpType_SpaceToDepth});
}

REGISTER_GEOMETRY(GeometryFoldBlocks, _create);

}  // namespace MNN
