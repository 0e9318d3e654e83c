// Compiles only if what mnn_abi.hpp declares is laid out as in MNN's own headers.
#include <MNN/Interpreter.hpp>
#include <MNN/Tensor.hpp>
#include <MNN/expr/Module.hpp>
#include <cstddef>
#include <string_view>
#include <type_traits>

#define MNN ours
#define halide_type_t our_type
#define MNNForwardType OurForwardType
#define MNN_FORWARD_CPU kOurCpu
#include "baseline/express_abi.hpp"
#undef MNN
#undef halide_type_t
#undef MNNForwardType
#undef MNN_FORWARD_CPU

#define SAME_FIELD(Ours, our_field, Theirs, their_field)                      \
  static_assert(offsetof(Ours, our_field) == offsetof(Theirs, their_field) && \
                sizeof(Ours::our_field) == sizeof(Theirs::their_field))

static_assert(std::string_view(ours::kAbiVersion) == MNN_VERSION);

static_assert(sizeof(ours::BackendConfig) == sizeof(MNN::BackendConfig));
SAME_FIELD(ours::BackendConfig, memory, MNN::BackendConfig, memory);
SAME_FIELD(ours::BackendConfig, power, MNN::BackendConfig, power);
SAME_FIELD(ours::BackendConfig, precision, MNN::BackendConfig, precision);
SAME_FIELD(ours::BackendConfig, shared_context, MNN::BackendConfig, sharedContext);
static_assert(ours::BackendConfig{}.precision == MNN::BackendConfig::Precision_High);
static_assert(ours::kLowPrecision == MNN::BackendConfig::Precision_Low);
static_assert(ours::kLowMemory == MNN::BackendConfig::Memory_Low);
static_assert(int{ours::Interpreter::CPU_ENABLE_KLEIDIAI} == MNN::Interpreter::CPU_ENABLE_KLEIDIAI);

static_assert(sizeof(ours::ScheduleConfig) == sizeof(MNN::ScheduleConfig));
SAME_FIELD(ours::ScheduleConfig, tensors_to_save, MNN::ScheduleConfig, saveTensors);
SAME_FIELD(ours::ScheduleConfig, backend, MNN::ScheduleConfig, type);
SAME_FIELD(ours::ScheduleConfig, threads, MNN::ScheduleConfig, numThread);
SAME_FIELD(ours::ScheduleConfig, path, MNN::ScheduleConfig, path);
SAME_FIELD(ours::ScheduleConfig, path.mode, MNN::ScheduleConfig, path.mode);
SAME_FIELD(ours::ScheduleConfig, fallback_backend, MNN::ScheduleConfig, backupType);
SAME_FIELD(ours::ScheduleConfig, backend_config, MNN::ScheduleConfig, backendConfig);
static_assert(MNN_FORWARD_CPU == 0 && kOurCpu == 0);

static_assert(!std::is_polymorphic_v<MNN::Interpreter> && !std::is_polymorphic_v<MNN::Tensor>);
SAME_FIELD(ours::Tensor, host, MNN::Tensor, mBuffer.host);
SAME_FIELD(ours::Tensor, type.bits, MNN::Tensor, mBuffer.type.bits);
SAME_FIELD(ours::Tensor, rank, MNN::Tensor, mBuffer.dimensions);
SAME_FIELD(ours::Tensor, dimensions, MNN::Tensor, mBuffer.dim);
static_assert(sizeof(ours::Tensor::Dimension) == sizeof(halide_dimension_t));
SAME_FIELD(ours::Tensor::Dimension, extent, halide_dimension_t, extent);
static_assert(sizeof(our_type) == sizeof(halide_type_t));

#define SAME_VALUE(name) static_assert(int{ours::name} == int{MNN::name})

SAME_VALUE(Tensor::TENSORFLOW);
SAME_VALUE(Tensor::CAFFE);
SAME_VALUE(Interpreter::Session_Debug);
SAME_VALUE(Interpreter::RESIZE_STATUS);
SAME_VALUE(Express::NCHW);
SAME_VALUE(Express::NC4HW4);

using OurInfo = ours::Express::Variable::Info;
using TheirInfo = MNN::Express::Variable::Info;
static_assert(sizeof(OurInfo) == sizeof(TheirInfo));
SAME_FIELD(OurInfo, order, TheirInfo, order);
SAME_FIELD(OurInfo, type, TheirInfo, type);
SAME_FIELD(OurInfo, size, TheirInfo, size);
SAME_FIELD(ours::Express::Module::Info, inputs, MNN::Express::Module::Info, inputs);
static_assert(sizeof(ours::Express::VARP) == sizeof(MNN::Express::VARP));
