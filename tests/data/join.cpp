// Shows what a kernel is given: its inputs, one after another, bit for bit.
#include <cstring>
#include <mkb/kernel.hpp>

struct Join : mkb::Kernel {
  void run(const mkb::Op& op) override {
    const mkb::DType type = op.output(0).dtype();
    if (type == mkb::DType::Int8 || type == mkb::DType::UInt8) return join<uint8_t>(op);
    type == mkb::DType::Int32 || type == mkb::DType::Bool ? join<int32_t>(op) : join<mkb::Real>(op);
  }

  template <class T>
  static void join(const mkb::Op& op) {
    T* next = op.output(0).data<T>();
    for (int i = 0; i < op.input_count(); ++i) {
      std::memcpy(next, op.input(i).data<T>(), op.input(i).size() * sizeof(T));
      next += op.input(i).size();
    }
  }
};
MKB_KERNEL(Join)
