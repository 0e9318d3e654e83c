// app LIBONNXRUNTIME MODEL LENGTH...   Prints an encoder's outputs for the tokens 0, 1, 2... at each length.
#include <mkb_operators.h>

#include <cstdio>
#include <numeric>
#include <string>

#include "ort_abi.hpp"

int main(int argc, char** argv) {
  using namespace ort;
  constexpr Entry kRegisterCustomOpsLibrary{228};
  const Api api(argv[1]);
  const Handle environment = api.create(Entry::CreateEnv, kLogOnlyFatal, "app");
  const Handle options = api.create(Entry::CreateSessionOptions);
  api.call(kRegisterCustomOpsLibrary, options, "libmkb_operators.so");
  const Handle session = api.create(Entry::CreateSession, environment, argv[2], options);
  const Handle memory = api.create(Entry::CreateCpuMemoryInfo, kDeviceAllocator, kDefaultMemory);
  for (int i = 3; i < argc; ++i) {
    const int64_t shape[] = {1, std::stoll(argv[i])};
    std::vector<int64_t> ids(shape[1]);
    std::iota(ids.begin(), ids.end(), 0);
    const Handle input = api.create(Entry::CreateTensorWithDataAsOrtValue, memory, ids.data(), 8 * ids.size(), shape,
                                    size_t{2}, Type::Int64);
    const char *reads = "ids", *writes = "y";
    const Handle output = api.create(Entry::Run, session, Handle{}, &reads, &input, size_t{1}, &writes, size_t{1});
    const float* values = static_cast<const float*>(api.data_of(output));
    std::printf("y");
    for (int64_t k = 0; k < shape[1] * api.shape_of(output).back(); ++k) std::printf(" %.9g", values[k]);
    std::printf("\n");
  }
  std::printf("%lld by the kernel; %s\n", mkb_kernel_runs(), mkb_last_fallback() ? mkb_last_fallback() : "");
}
