// Stands in for libMNN.so on arm64, of which there is no real one to test with. It loads no model.
#include "baseline/mnn_abi.hpp"

namespace MNN {

const char* getVersion() { return kAbiVersion; }
const std::string& OperatorInfo::type() const { throw 0; }
const std::string& OperatorInfo::name() const { throw 0; }
Tensor* Tensor::createHostTensorFromDevice(const Tensor*, bool) { throw 0; }
bool Tensor::copyFromHostTensor(const Tensor*) { throw 0; }
bool Tensor::copyToHostTensor(Tensor*) const { throw 0; }
void Interpreter::resizeTensor(Tensor*, const std::vector<int>&) { throw 0; }
void Interpreter::resizeSession(Session*) { throw 0; }
Interpreter* Interpreter::createFromFile(const char*) { return nullptr; }
Session* Interpreter::createSession(const ScheduleConfig&) { throw 0; }
Tensor* Interpreter::getSessionInput(const Session*, const char*) { throw 0; }
Tensor* Interpreter::getSessionOutput(const Session*, const char*) { throw 0; }
int Interpreter::runSession(Session*) const { throw 0; }
int Interpreter::runSessionWithCallBackInfo(const Session*, const Callback&, const Callback&, bool) const { throw 0; }

}  // namespace MNN
