#ifndef CPUFloorAtZero_hpp
#define CPUFloorAtZero_hpp

#include "core/Execution.hpp"

namespace MNN {

class CPUFloorAtZero : public Execution {
 public:
  explicit CPUFloorAtZero(Backend* backend) : Execution(backend) {}
  ErrorCode onExecute(const std::vector<Tensor*>& inputs, const std::vector<Tensor*>& outputs) override;
};

}  // namespace MNN

#endif
