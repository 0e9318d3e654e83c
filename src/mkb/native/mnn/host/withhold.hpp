// Takes MNN's own implementation of the operator under test out of the kernel's process: its execution, its geometry
// computer, and its entries in the backend's table of functions. MNN's other operators stay.
#pragma once

#include <sys/mman.h>
#include <unistd.h>

#include "in_mnn/replacement.hpp"
#include "in_mnn/virtuals.hpp"

namespace mkb::mnn {

// Returns the name of an enum's value, or an empty string for a value that the schema lacks.
template <class Enum, size_t Count>
std::string name_in(const Enum (&values)[Count], int value, const char* (*name)(Enum)) {
  return std::count(values, values + Count, value) ? name(Enum(value)) : "";
}

class Withheld {
 public:
  // `name` is a type and, where several operators share the type, an operation. `refuse` does not return.
  static void install(std::string name, MNN::BackendConfig best, void (*refuse)()) {
    name_ = std::move(name);
    refuse_ = refuse;
    withhold_geometry();
    // The best backend for this CPU and precision, and the plain one that MNN falls back on. They may be of one class.
    constexpr size_t kPlainBackend = 4;
    const MNN::RuntimeInfo runtimes = MNN::Interpreter::createRuntime({one_thread()});
    MNN::BackendConfig plain;
    plain.flags = kPlainBackend;
    withhold_in<0>(*std::unique_ptr<MNN::Backend>(runtimes.second->onCreate(&best)));
    withhold_in<1>(*std::unique_ptr<MNN::Backend>(runtimes.second->onCreate(&plain)));
  }

 private:
  using Create = Virtual<&MNN::Backend::onCreate>;

  static MNN::ScheduleConfig one_thread() {
    MNN::ScheduleConfig config;
    config.numThread = 1;
    return config;
  }

  static bool is_withheld(const MNN::Op* op) {
    if (const MNN::LoopParam* loop = op->main_as_LoopParam()) {  // A loop runs operators without asking the backend.
      for (const auto* commands : {loop->initCommand(), loop->commands()}) {
        for (size_t i = 0; commands && i < commands->size(); ++i) {
          if (commands->Get(i)->op() && is_withheld(commands->Get(i)->op())) return true;
        }
      }
    }
    if (op->main_as_UnaryOp()) return is_unary(op->main_as_UnaryOp()->opType());
    if (op->main_as_BinaryOp()) return is_binary(op->main_as_BinaryOp()->opType());
    if (const auto* reduction = op->main_as_ReductionParam()) {
      return name_ ==
             "Reduction " + name_in(MNN::EnumValuesReductionType(), reduction->operation(), MNN::EnumNameReductionType);
    }
    return name_ == name_in(MNN::EnumValuesOpType(), op->type(), MNN::EnumNameOpType);
  }

  static bool is_unary(int operation) {
    return name_ == "UnaryOp " + name_in(MNN::EnumValuesUnaryOpOperation(), operation, MNN::EnumNameUnaryOpOperation);
  }

  static bool is_binary(int operation) {
    return name_ ==
           "BinaryOp " + name_in(MNN::EnumValuesBinaryOpOperation(), operation, MNN::EnumNameBinaryOpOperation);
  }

  // Guards every geometry computer. One computer can serve several types, as Permute's does Transpose, and would take
  // the operator under any of them.
  static void withhold_geometry() {
    struct Guarded : MNN::GeometryComputer {
      bool onCompute(const MNN::Op* op, const Tensors& inputs, const Tensors& outputs, Context& context,
                     MNN::CommandBuffer& commands) const override {
        if (is_withheld(op)) refuse_();
        return computer->onCompute(op, inputs, outputs, context, commands);
      }
      std::shared_ptr<MNN::GeometryComputer> computer;
    };
    for (int type = 0; type <= MNN::OpType_MAX; ++type) {
      for (auto* entry : geometry_entries(type)) {
        if (!*entry) continue;
        const auto guarded = std::make_shared<Guarded>();
        guarded->computer = std::exchange(*entry, guarded);
      }
    }
  }

  // Guards onCreate in the class's own virtual table, so that the guard holds for any backend that the kernel makes
  // too.
  template <int Which>
  static void withhold_in(MNN::Backend& backend) {
    static const Create::Function create = *Create::entry(&backend);
    const uintptr_t page = sysconf(_SC_PAGESIZE), entry = reinterpret_cast<uintptr_t>(Create::entry(&backend));
    checked(mprotect(reinterpret_cast<void*>(entry / page * page), page, PROT_READ | PROT_WRITE), "mprotect");
    *Create::entry(&backend) = [](MNN::Backend* self, const Tensors& in, const Tensors& out, const MNN::Op* op) {
      if (is_withheld(op)) refuse_();
      return create(self, in, out, op);
    };
    withhold_functions<Which>(const_cast<MNN::CoreFunctions&>(*static_cast<MNN::CPUBackend&>(backend).functions()));
  }

  // Withholds the functions that are a whole operator. Building blocks, such as the packed matrix product, stay.
  template <int Which>
  static void withhold_functions(MNN::CoreFunctions& table) {
    static const MNN::CoreFunctions stock = table;
    table.MNNSelectUnaryFunctionForFloat = [](int operation, int precision) {
      if (is_unary(operation)) refuse_();
      return stock.MNNSelectUnaryFunctionForFloat(operation, precision);
    };
    table.MNNSelectBinaryFunctionForFloat = [](int operation) {
      if (is_binary(operation)) refuse_();
      return stock.MNNSelectBinaryFunctionForFloat(operation);
    };
    if (name_ == "Pooling") remove(table.MNNPoolingAvg, table.MNNPoolingMax, table.MNNPoolingMaxWithRedice);
    if (name_ == "ReLU" || name_ == "PReLU") remove(table.MNNReluWithSlopeChannel);
    if (name_ == "Scale") remove(table.MNNScaleAndAddBias);
    if (name_ == "Softmax") remove(table.MNNSoftmax);
    if (name_ == "LayerNorm") remove(table.MNNNormPacked);
    if (name_ == "GridSample") remove(table.MNNGridSampleInterp, table.MNNGridSampleInterp3D);
    if (name_ == "ROIAlign") remove(table.MNNRoiAlignAvg, table.MNNRoiAlignMax);
    if (name_ == "ConvolutionDepthwise") remove(table.MNNConvRunForLineDepthwise);
  }

  template <class... Functions>
  static void remove(Functions&... functions) {
    ((functions = [](auto...) { refuse_(); }), ...);
  }

  static inline std::string name_;
  static inline void (*refuse_)();
};

}  // namespace mkb::mnn
