// Registers portable kernels with MNN, as its custom nodes.
#include "in_mnn/adapter.hpp"

// Defined by MKB_KERNEL, where there is one kernel for all nodes.
extern "C" __attribute__((weak)) mkb::Kernel* mkb_create_kernel();

namespace MNN {

using mkb::mnn::PortableCreator;
static const bool offered = mkb_create_kernel && PortableCreator::offer("", mkb_create_kernel);
REGISTER_CPU_OP_CREATOR(PortableCreator, OpType_Extra);

}  // namespace MNN
