// Tells the judge to run a tuned model as an app does where no kernel fits.
extern "C" __attribute__((visibility("default"))) const bool mkb_no_kernels = true;
