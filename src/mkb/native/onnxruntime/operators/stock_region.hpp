// A region in ONNX Runtime's own operators, as a session of its own that is given the kernel's weights.
#pragma once

#include "ort_abi.hpp"
#include "regions/description.hpp"

namespace ort {

// A model without the weights that the kernel has too. engines/onnxruntime/writing.py encodes it.
struct Weightless {
  struct Weight {
    std::string name;
    Type type;
    int64_t place, bytes;
    mkb::regions::Shape shape;

    static Weight read(mkb::Reader& in) {
      return {in.text(), Type(in.integer()), in.integer(), in.integer(), in.integers()};
    }
  };

  std::string_view model;
  std::vector<Weight> weights;

  static Weightless read(mkb::Reader& in) { return {in.blob(), in.list(Weight::read)}; }
};

class StockRegion {
 public:
  StockRegion(const Api& api, const Weightless& stock, const mkb::regions::Constants& constants, int threads)
      : api_(api),
        // A process has one environment, and this is a reference to the app's.
        environment_(api.own(api.create(Entry::CreateEnv, kLogOnlyFatal, "mkb"), Entry::ReleaseEnv)),
        session_(api.own(open(stock, constants, threads), Entry::ReleaseSession)) {}

  std::vector<Owned> run(const mkb::regions::Description& region, const std::vector<Handle>& inputs) const {
    const std::vector<const char*> reads = pointers(region.reads), writes = pointers(region.writes);
    std::vector<Handle> outputs(writes.size());
    api_.call(Entry::Run, session_.get(), Handle{}, reads.data(), inputs.data(), reads.size(), writes.data(),
              writes.size(), outputs.data());
    std::vector<Owned> owned;
    for (Handle output : outputs) owned.push_back(api_.own(output, Entry::ReleaseValue));
    return owned;
  }

 private:
  static std::vector<const char*> pointers(const std::vector<std::string>& names) {
    std::vector<const char*> all;
    for (const std::string& name : names) all.push_back(name.c_str());
    return all;
  }

  Handle open(const Weightless& stock, const mkb::regions::Constants& constants, int threads) {
    const Owned options = api_.own(api_.create(Entry::CreateSessionOptions), Entry::ReleaseSessionOptions);
    const Owned memory =
        api_.own(api_.create(Entry::CreateCpuMemoryInfo, kDeviceAllocator, kDefaultMemory), Entry::ReleaseMemoryInfo);
    api_.call(Entry::SetIntraOpNumThreads, options.get(), threads);
    // The session around this one needs the cores next.
    api_.call(Entry::AddSessionConfigEntry, options.get(), "session.force_spinning_stop", "1");
    for (const Weightless::Weight& weight : stock.weights) {
      const std::string_view data = constants.part(weight.place, weight.bytes);
      const Handle tensor = api_.create(Entry::CreateTensorWithDataAsOrtValue, memory.get(), data.data(), data.size(),
                                        weight.shape.data(), weight.shape.size(), weight.type);
      weights_.push_back(api_.own(tensor, Entry::ReleaseValue));
      const char* const name = weight.name.c_str();
      api_.call(Entry::AddExternalInitializers, options.get(), &name, &tensor, size_t{1});
    }
    return api_.create(Entry::CreateSessionFromArray, environment_.get(), stock.model.data(), stock.model.size(),
                       options.get());
  }

  const Api& api_;
  std::vector<Owned> weights_;
  const Owned environment_, session_;
};

}  // namespace ort
