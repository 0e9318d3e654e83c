/* What libmkb_operators.so tells an app. To run a tuned model, it is enough to register the library by its name. */
#ifndef MKB_OPERATORS_H
#define MKB_OPERATORS_H

#ifdef __cplusplus
extern "C" {
#endif

/* How many times, in this process, a kernel has computed a region. */
__attribute__((visibility("default"))) long long mkb_kernel_runs(void);

/* Why ONNX Runtime's own operators last computed a region, or null if they never did. The text lasts until this
   thread asks again. */
__attribute__((visibility("default"))) const char* mkb_last_fallback(void);

#ifdef __cplusplus
}
#endif

#endif
