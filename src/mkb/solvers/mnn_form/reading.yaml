# What a prompt shows of MNN's headers, by the kind of kernel and by the task's category. See HeaderSelection in framework.py.
kinds:
  atomic:
    include/MNN/Tensor.hpp: &tensor
      - Tensor::DimensionType
      - Tensor::createDevice
      - Tensor::host
      - Tensor::getType
      - Tensor::dimensions
      - Tensor::shape
      - Tensor::length
      - Tensor::size
      - Tensor::elementSize
      - Tensor::batch
      - Tensor::channel
      - Tensor::height
      - Tensor::width
    include/MNN/HalideRuntime.h: &types [halide_type_code_t, "halide_type_t::code", "halide_type_t::bits", halide_type_of]
    source/core/Execution.hpp:
      [Execution::Execution, Execution::onResize, Execution::onExecute, Execution::backend]
    source/core/Backend.hpp: [Backend::StorageType, Backend::onAcquireBuffer, Backend::onReleaseBuffer]
    source/backend/cpu/CPUBackend.hpp:
      [CPUBackend::functions, CPUBackend::threadNumber, "CPUBackend::Creator::*", REGISTER_CPU_OP_CREATOR]
    source/backend/cpu/compute/CommonOptFunction.h:
      [CoreFunctions::pack, CoreFunctions::MNNPackCUnit, CoreFunctions::MNNUnpackCUnit]
    source/core/TensorUtils.hpp:
      [TensorUtils::getDescribe, Tensor::InsideDescribe::NativeInsideDescribe::dimensionFormat]
    source/core/MNNMemoryUtils.h: [MNNMemoryAllocAlign, MNNMemoryCallocAlign, MNNMemoryFreeAlign]
    source/core/Concurrency.h: [MNN_CONCURRENCY_BEGIN, MNN_CONCURRENCY_END]
    source/core/Macro.h: &macros [UP_DIV, ROUND_UP, ALIMIN, ALIMAX]
  geometric:
    include/MNN/Tensor.hpp: *tensor
    include/MNN/HalideRuntime.h: *types
    source/geometry/GeometryComputer.hpp:
      - GeometryComputer::onCompute
      - GeometryComputer::registerGeometryComputer
      - GeometryComputer::Context::allocConst
      - REGISTER_GEOMETRY
    source/core/TensorUtils.hpp:
      - Tensor::InsideDescribe::View::*
      - Tensor::InsideDescribe::Region::*
      - Tensor::InsideDescribe::MemoryType
      - Tensor::InsideDescribe::NativeInsideDescribe::memoryType
      - Tensor::InsideDescribe::NativeInsideDescribe::regions
      - TensorUtils::getDescribe
      - TensorUtils::copyShape
      - TensorUtils::setLinearLayout
      - TensorUtils::makeFull*
    source/core/Command.hpp: [Command::op, Command::inputs, Command::outputs, CommandBuffer::command, CommandBuffer::extras]
    source/core/Macro.h: *macros
  composite:
    tools/converter/source/optimizer/onnxextra/OnnxExtraManager.hpp:
      ["Express::OnnxExtraManager::*", "!*::~Transform", "!*::Transform::Transform"]
    include/MNN/expr/Expr.hpp:
      - Express::Dimensionformat
      - Express::EXPRP
      - Express::INTS
      - Express::VARPS
      - Express::VARP::operator[-+*/]
      - Express::VARP::operator->
      - Express::Variable::Info::*
      - Express::Variable::getInfo
      - Express::Variable::readMap
      - Express::Variable::expr
      - Express::Expr::get
      - Express::Expr::inputs
      - Express::Expr::name
      - Express::Expr::setName
      - Express::Expr::outputSize
    include/MNN/expr/MathOp.hpp: ["Express::*", "!*Grad*", "!*Int8*", "!*Mutable", "!*Random*", "!*_Histogram"]
    include/MNN/expr/NeuralNetWorkOp.hpp:
      - Express::PadValueMode
      - Express::_Const
      - Express::_Scalar
      - Express::_Convert
      - Express::_Reshape
      - Express::_Transpose
      - Express::_Shape
      - Express::_Size
      - Express::_Concat
      - Express::_Split
      - Express::_Slice
      - Express::_StridedSlice
      - Express::_Stack
      - Express::_Squeeze
      - Express::_Unsqueeze
      - Express::_Gather*
      - Express::_Pad
      - Express::_Fill
      - Express::_Range
      - Express::_Select
      - Express::_Relu*
      - Express::_Elu
      - Express::_Softmax
categories:
  binary: &broadcasting
    atomic:
      source/core/OpCommonUtils.hpp: [OpCommonUtils::broastCastComputeDim]
  logic: *broadcasting
  normalization:
    composite:
      include/MNN/expr/NeuralNetWorkOp.hpp: [Express::_Moments, Express::_Scale]
  pooling:
    composite:
      include/MNN/expr/NeuralNetWorkOp.hpp: [Express::PaddingMode, Express::_AvePool, Express::_MaxPool]
  convolution: &products
    atomic:
      source/core/ConvolutionCommon.hpp: ["ConvolutionCommon::convolution*Pad*"]
      source/backend/cpu/compute/CommonOptFunction.h:
        - CoreFunctions::MNNGetMatMulPackMode
        - CoreFunctions::MNNPackC4ForMatMul_A
        - CoreFunctions::MNNPackForMatMul_B
        - CoreFunctions::MNNPackedMatMul
        - CoreFunctions::MNNPackedMatMulRemain
    composite:
      include/MNN/expr/NeuralNetWorkOp.hpp: [Express::PaddingMode, Express::_Conv, Express::_Deconv, Express::_Im2Col]
  matrix: *products
