#include "shared/rearrange.hpp"

namespace kernels {

inline View flattened(const mkb::Op& op) { return {{op.input(0).size()}, {1}}; }

}  // namespace kernels

MKB_KERNEL(kernels::CopyView<kernels::flattened>)
