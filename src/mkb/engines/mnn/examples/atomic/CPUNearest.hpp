#ifndef CPUNearest_hpp
#define CPUNearest_hpp

#include <vector>

#include "core/Execution.hpp"

namespace MNN {

class CPUNearest : public Execution {
 public:
  explicit CPUNearest(Backend* backend) : Execution(backend) {}

  ErrorCode onResize(const std::vector<Tensor*>& inputs, const std::vector<Tensor*>& outputs) override;
  ErrorCode onExecute(const std::vector<Tensor*>& inputs, const std::vector<Tensor*>& outputs) override;

 private:
  std::vector<int> mSourceColumn;
};

}  // namespace MNN

#endif
