// Hosts a portable kernel:  runner KERNEL.so
//
// The kernel's code, static constructors included, first runs at Step::Load, inside the finished sandbox.
#include <dlfcn.h>

#include <mkb/kernel.hpp>

#include "protocol/operation.hpp"
#include "sandbox/profiles.hpp"
#include "worker/pool.hpp"
#include "worker/sampler.hpp"

#ifdef MKB_SANITIZE
#include "worker/sanitizer.hpp"
#else
#include "worker/crash_handler.hpp"
#endif

namespace mkb {
namespace {

std::vector<std::unique_ptr<Tensor>> tensors(const std::vector<Slot>& slots, bool constants_only) {
  std::vector<std::unique_ptr<Tensor>> result;
  for (const Slot& slot : slots) {
    const TensorSpec& spec = *slot.spec;
    const bool constant = spec.role == Role::Constant;
    void* data = constant || !constants_only ? slot.data : nullptr;
    result.push_back(spec.role == Role::Omitted
                         ? nullptr
                         : std::make_unique<Tensor>(spec.shape, static_cast<DType>(spec.element.kernel_type), constant,
                                                    data, static_cast<Tensor::Layout>(*slot.layout), spec.may_pack));
  }
  return result;
}

detail::Node node(const Worker& worker, bool constants_only) {
  Reader in(worker.config.attributes);
  return {tensors(worker.arena.inputs, constants_only), tensors(worker.arena.outputs, constants_only),
          read_attributes(in), read_graph(in)};
}

// Tells the supervisor the kernel's layouts. The supervisor refuses those that the kernel may not have.
void ask_layouts(Kernel& kernel, const Op& op, const Arena& arena) {
  for (int i = 0; i < op.input_count(); ++i) {
    if (op.has_input(i) && detail::has_layout(op.input(i)))
      *arena.inputs[i].layout = int8_t(kernel.input_layout(op, i));
  }
  for (int i = 0; i < op.output_count(); ++i) {
    if (op.has_output(i) && detail::has_layout(op.output(i)))
      *arena.outputs[i].layout = int8_t(kernel.output_layout(op, i));
  }
}

Kernel* load(const char* path) {
  void* library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
  void* create = library ? dlsym(library, "mkb_create_kernel") : nullptr;
  if (!create) throw std::runtime_error(dlerror());
  return reinterpret_cast<Kernel* (*)()>(create)();
}

[[noreturn]] void host(const char* path) {
  const Worker worker;
  dlopen("libmvec.so.1", RTLD_NOW);  // glibc's vector maths, where there is any. A kernel could not open it later.
  int64_t guards = sandbox::enter({{path}, {}}, worker.config.memory_limit, worker.config.output_limit);
  prctl(PR_SET_DUMPABLE, 0);  // Crashes are routine here; a system's crash reporter should not collect them.
  CrashHandler::install(worker);
  Pool pool(worker.config.threads, [&worker](const std::function<void()>& help) {
    CrashHandler::watch_this_thread();
    try {
      help();
    } catch (...) {
      worker.die_of_exception();
    }
  });
  Sampler::install(worker);
  guards |= CrashHandler::seal();

  detail::Node shapes, data;
  const Op to_prepare(shapes, pool), to_run(data, pool);
  Kernel* kernel = nullptr;
  worker.serve(guards, [&](Step step) {
    if (step == Step::Run) kernel->run(to_run);
    if (step == Step::Profile) {
      Sampler::report(worker, path, [&] {
        kernel->run(to_run);
        pool.rest();
      });
    }
    if (step == Step::Prepare) {
      shapes = node(worker, true);
      ask_layouts(*kernel, to_prepare, worker.arena);
      shapes = node(worker, true);
      data = node(worker, false);
      CrashHandler::watch_tensors();
      kernel->prepare(to_prepare);
    }
    if (step == Step::Load) kernel = load(path);
    pool.rest();
  });
}

}  // namespace
}  // namespace mkb

int main(int, char** argv) { mkb::host(argv[1]); }
