// Registers a portable kernel with MNN, as its custom nodes.
#include "in_mnn/adapter.hpp"

namespace MNN {

using mkb::mnn::PortableCreator;
REGISTER_CPU_OP_CREATOR(PortableCreator, OpType_Extra);

}  // namespace MNN
