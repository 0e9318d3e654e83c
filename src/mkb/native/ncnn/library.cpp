// Runs ncnn as a worker, with libncnn.so beside it, as on a phone. worker/launcher.cpp starts it.
#include <dlfcn.h>

#include "baseline.hpp"

namespace ncnn {
namespace {

using Handle = void*;

Handle library, net, pool, extractor;

// Nothing checks the arguments, so each must have the very type that the function takes.
template <class Result = void, class... Arguments>
Result call(const char* name, Arguments... arguments) {
  void* const function = dlsym(library, name);
  if (!function) throw std::runtime_error(dlerror());
  return reinterpret_cast<Result (*)(Arguments...)>(function)(arguments...);
}

int layer(const char* type) {
  const Handle made = call<Handle>("ncnn_layer_create_by_type", type);
  return made ? 1 + call<int>("ncnn_layer_get_support_packing", made) : 0;
}

int load(const char* graph, const char* weights, size_t, int threads, int halves) {
  net = call<Handle>("ncnn_net_create");
  pool = call<Handle>("ncnn_allocator_create_unlocked_pool_allocator");
  const Handle options = call<Handle>("ncnn_net_get_option", net);
  call("ncnn_option_set_num_threads", options, threads);
  call("ncnn_option_set_blob_allocator", options, pool);
  call("ncnn_option_set_workspace_allocator", options, call<Handle>("ncnn_allocator_create_pool_allocator"));
  call("ncnn_option_set_use_fp16_packed", options, halves);
  call("ncnn_option_set_use_fp16_storage", options, halves);
  call("ncnn_option_set_use_fp16_arithmetic", options, halves);
  if (call<int>("ncnn_net_load_param_memory", net, graph) != 0) return 0;
  call<size_t>("ncnn_net_load_model_memory", net, weights);
  return 1;
}

int begin() {
  if (extractor) call("ncnn_extractor_destroy", extractor);
  return (extractor = call<Handle>("ncnn_extractor_create", net)) != nullptr;
}

Mat* create(const Mat& m) {
  const size_t size = m.elemsize;
  if (m.dims == 1) return call<Mat*>("ncnn_mat_create_1d_elem_batch", m.w, size, m.elempack, m.n, pool);
  if (m.dims == 2) return call<Mat*>("ncnn_mat_create_2d_elem_batch", m.w, m.h, size, m.elempack, m.n, pool);
  if (m.dims == 3) return call<Mat*>("ncnn_mat_create_3d_elem_batch", m.w, m.h, m.c, size, m.elempack, m.n, pool);
  return call<Mat*>("ncnn_mat_create_4d_elem_batch", m.w, m.h, m.d, m.c, size, m.elempack, m.n, pool);
}

int input(const char* blob, Mat* mat) {
  Mat* const made = create(*mat);
  *mat = *made;
  const int code = call<int>("ncnn_extractor_input", extractor, blob, made);
  call("ncnn_mat_destroy", made);
  return code == 0;
}

int extract(const char* blob, Mat* mat) {
  // The C interface always unpacks, so this is Extractor::extract(const char*, Mat&, int) itself.
  constexpr int kAsItIs = 1;
  Mat* const found = call<Mat*>("ncnn_mat_create");
  const int code = call<int>("_ZN4ncnn9Extractor7extractEPKcRNS_3MatEi", extractor, blob, found, kAsItIs);
  if (mat) *mat = *found;
  call("ncnn_mat_destroy", found);
  return code == 0;
}

}  // namespace
}  // namespace ncnn

extern "C" void mkb_serve(const char* model) {
  using namespace ncnn;
  const mkb::Worker worker;
  try {
    setenv("KMP_AFFINITY", "disabled", 1);  // The supervisor pins the threads.
    if (!(library = dlopen("libncnn.so", RTLD_NOW))) throw std::runtime_error(dlerror());
    serve(worker, {layer, load, begin, input, extract}, model);
  } catch (...) {
    worker.die_of_exception();
  }
}
