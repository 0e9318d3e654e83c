// Compiles only if what mnn_abi.hpp declares is laid out as in MNN's own headers.
#include <MNN/Interpreter.hpp>
#include <MNN/Tensor.hpp>
#include <cstddef>
#include <string_view>
#include <type_traits>

#define MNN ours
#include "baseline/mnn_abi.hpp"
#undef MNN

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
static_assert(MNN_FORWARD_CPU == 0);

static_assert(!std::is_polymorphic_v<MNN::Interpreter> && !std::is_polymorphic_v<MNN::Tensor>);
SAME_FIELD(ours::Tensor, host, MNN::Tensor, mBuffer.host);
SAME_FIELD(ours::Tensor, type_bits, MNN::Tensor, mBuffer.type.bits);
SAME_FIELD(ours::Tensor, rank, MNN::Tensor, mBuffer.dimensions);
SAME_FIELD(ours::Tensor, dimensions, MNN::Tensor, mBuffer.dim);
static_assert(sizeof(ours::Tensor::Dimension) == sizeof(halide_dimension_t));
SAME_FIELD(ours::Tensor::Dimension, extent, halide_dimension_t, extent);
