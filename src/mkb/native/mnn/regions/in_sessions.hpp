// Makes every session and module of this process run the custom nodes of tuned models. MNN must have been started.
#pragma once

#include "regions/offer.hpp"
#include "regions/tuned_model.hpp"

namespace mkb::regions {

// For good. No session may be resizing meanwhile.
void install();

// Throws if the library does not load.
void* open_library(const char* path);

// Offers a kernel of a library that engines/regions/bundle.py wrote, for good, before any model that names it is
// resized. Throws if the library lacks it.
void offer(const std::string& kernel, void* library, Report report);

// Lets the model's nodes find it, for as long as anything else holds it.
void announce(const std::shared_ptr<const TunedModel>& model);

}  // namespace mkb::regions
