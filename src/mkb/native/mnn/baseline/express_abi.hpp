// The few entry points and layouts of MNN's Module API that a whole model needs. See mnn_abi.hpp.
#pragma once

#include <memory>

#include "baseline/mnn_abi.hpp"

#pragma GCC visibility push(default)
enum MNNForwardType { MNN_FORWARD_CPU };

namespace MNN::Express {

enum Dimensionformat { NHWC, NC4HW4, NCHW };

struct Variable {
  struct Info {
    Dimensionformat order;
    std::vector<int> shape;
    halide_type_t type;
    size_t size;
  };

  const Info* getInfo();
  void* readInternal(bool for_shape);
  void* writeInternal(bool inform);
};

struct VARP {
  std::shared_ptr<Variable> variable;

  Variable* operator->() const { return variable.get(); }
};

VARP _Input(std::vector<int> shape, Dimensionformat format, halide_type_t type);
VARP _Convert(VARP input, Dimensionformat format);

struct Executor {
  struct RuntimeManager {
    static RuntimeManager* createRuntimeManager(const ScheduleConfig& config);
    void setMode(Interpreter::SessionMode mode);
  };

  static std::shared_ptr<Executor> getGlobalExecutor();
  static std::shared_ptr<Executor> newExecutor(MNNForwardType type, const BackendConfig& config, int threads);
  void setGlobalExecutorConfig(MNNForwardType type, const BackendConfig& config, int threads);
  void setCallBack(Interpreter::Callback&& before, Interpreter::Callback&& after);
};

struct Module {
  struct Config;
  struct Info {
    std::vector<Variable::Info> inputs;  // More fields follow.
  };

  virtual ~Module() = 0;
  virtual std::vector<VARP> onForward(const std::vector<VARP>& inputs) = 0;

  static Module* load(const std::vector<std::string>& inputs, const std::vector<std::string>& outputs,
                      const uint8_t* model, size_t bytes, std::shared_ptr<Executor::RuntimeManager> runtime,
                      const Config* config);
  const Info* getInfo() const;
};

}  // namespace MNN::Express
#pragma GCC visibility pop
