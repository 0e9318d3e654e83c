// A whole model, run as an app runs it: in any precision and layout, and so with its inputs and outputs copied.
#pragma once

#include "baseline/express_abi.hpp"
#include "baseline/session.hpp"

namespace mkb {

class AppModel {
 public:
  virtual ~AppModel() = default;
  virtual void run() = 0;
  virtual OperatorTimes run_in_steps() = 0;

 protected:
  static std::vector<int> shape_of(const Slot& slot) { return {slot.spec->shape.begin(), slot.spec->shape.end()}; }

  // Returns whether a slot can take what MNN gave. If not, the slot stays unwritten, and so counts as wrong. The model
  // still gets a time, since rounding can change the size of an output that depends on the data.
  static bool fits(const Slot& slot, int64_t size, int bits) {
    const TensorSpec& spec = *slot.spec;
    if (size > 0 && (bits != spec.element.declared_bits() || spec.size() == 0)) throw mismatch(spec, size, bits);
    return size == spec.size() && size > 0;
  }
};

// Through the Session API, which takes the least memory, and suits any model whose inputs' shapes settle all others.
class AppSession : public AppModel {
 public:
  AppSession(const Worker& worker, StockSession& session) : session_(session) {
    session.open(worker.config);
    for (const Slot& slot : worker.arena.inputs) {
      if (MNN::Tensor* tensor = session.find(*slot.spec)) session.resize(*tensor, shape_of(slot));
    }
    session.finish_resizing();
    for (const Slot& slot : worker.arena.inputs) {
      if (MNN::Tensor* tensor = session.find(*slot.spec)) add(inputs_, *tensor, slot);
    }
    for (const Slot& slot : worker.arena.outputs) add(outputs_, session.tensor(*slot.spec), slot);
  }

  void run() override {
    copy_in();
    session_.run();
    copy_out();
  }

  OperatorTimes run_in_steps() override {
    copy_in();
    return session_.run_in_steps();
  }

 private:
  struct Port {
    MNN::Tensor *own, *shared;
  };

  static void add(std::vector<Port>& ports, MNN::Tensor& own, const Slot& slot) {
    if (!fits(slot, size_of(own), own.type.bits)) return;
    std::vector<int> shape;
    for (int axis = 0; axis < own.rank; ++axis) shape.push_back(own.dimensions[axis].extent);
    const auto order = own.getDimensionType() == MNN::Tensor::TENSORFLOW ? MNN::Tensor::TENSORFLOW : MNN::Tensor::CAFFE;
    ports.push_back({&own, MNN::Tensor::create(shape, own.type, slot.data, order)});
  }

  void copy_in() const {
    for (const Port& input : inputs_) input.own->copyFromHostTensor(input.shared);
  }

  void copy_out() const {
    for (const Port& output : outputs_) output.own->copyToHostTensor(output.shared);
  }

  StockSession& session_;
  std::vector<Port> inputs_, outputs_;
};

// Through the Module API, which also runs If and Loop, and operators whose shapes depend on the data.
class AppModule : public AppModel {
 public:
  AppModule(const Worker& worker, StockSession& file) : slots_(worker.arena) {
    using namespace MNN::Express;
    MNN::BackendConfig backend = file.backend_for(worker.config);
    MNN::ScheduleConfig schedule;
    schedule.threads = worker.config.threads;
    schedule.backend_config = &backend;
    Executor::getGlobalExecutor()->setGlobalExecutorConfig(MNN_FORWARD_CPU, backend, schedule.threads);
    const std::shared_ptr<Executor::RuntimeManager> runtime(Executor::RuntimeManager::createRuntimeManager(schedule),
                                                            [](auto*) {});
    if (worker.config.profiled) runtime->setMode(MNN::Interpreter::Session_Debug);
    const auto [model, bytes] = file.content();
    module_ = Module::load(names(slots_.inputs), names(slots_.outputs), static_cast<const uint8_t*>(model), bytes,
                           runtime, nullptr);
    file.close();
    if (!module_) throw std::runtime_error("no module could be made");

    for (size_t i = 0; i < slots_.inputs.size(); ++i) {
      const Variable::Info& declared = module_->getInfo()->inputs.at(i);
      const bool packed = declared.order == NC4HW4;
      written_.push_back(_Input(shape_of(slots_.inputs[i]), packed ? NCHW : declared.order, declared.type));
      inputs_.push_back(packed ? _Convert(written_.back(), NC4HW4) : written_.back());
    }
    run();  // Only now does a module set its operators up.
  }

  void run() override {
    using namespace MNN::Express;
    for (size_t i = 0; i < written_.size(); ++i) {
      const Slot& slot = slots_.inputs[i];
      const Variable::Info& info = *written_[i]->getInfo();
      if (slot.spec->size() > 0 && info.type.bits > 0 && fits(slot, info.size, info.type.bits))
        std::memcpy(written_[i]->writeInternal(true), slot.data, slot.spec->bytes());
    }
    std::vector<VARP> outputs = module_->onForward(inputs_);
    if (outputs.empty()) throw std::runtime_error("the module gave no outputs");
    for (size_t i = 0; i < slots_.outputs.size(); ++i) {
      const Slot& slot = slots_.outputs[i];
      VARP& output = outputs.at(i);
      if (!output.variable || !output->getInfo()) throw std::runtime_error("it gave no '" + slot.spec->name + "'");
      if (output->getInfo()->order == NC4HW4) output = _Convert(output, NCHW);
      const Variable::Info& info = *output->getInfo();
      if (fits(slot, info.size, info.type.bits))
        std::memcpy(slot.data, output->readInternal(false), slot.spec->bytes());
    }
  }

  OperatorTimes run_in_steps() override {
    const auto executor = MNN::Express::Executor::getGlobalExecutor();
    OperatorClock clock;
    executor->setCallBack(clock.before(), clock.after());
    int64_t rest = -now_ns();
    run();
    rest += now_ns();
    executor->setCallBack({}, {});
    // A module resizes on every call, and runs control flow and NonMaxSuppression itself, where no callback sees it.
    for (const Worker::OperatorTime& each : clock.times) rest -= each.elapsed_ns;
    clock.times.push_back({"between the operators", "Module", rest});
    return clock.times;
  }

 private:
  static std::vector<std::string> names(const std::vector<Slot>& slots) {
    std::vector<std::string> all;
    for (const Slot& slot : slots) all.push_back(slot.spec->name);
    return all;
  }

  const Arena& slots_;
  MNN::Express::Module* module_;
  std::vector<MNN::Express::VARP> written_, inputs_;  // They differ where the model takes an input packed.
};

}  // namespace mkb
