cmake_minimum_required(VERSION 3.18)
project(app CXX)

# MNN_LIBRARY lets MNN_ENGINE, the wheel's library, load without Python. That has libstdc++'s older std::string.
add_compile_definitions(_GLIBCXX_USE_CXX11_ABI=0)
add_library(MNN SHARED IMPORTED GLOBAL)
set_target_properties(MNN PROPERTIES IMPORTED_LOCATION "${MNN_LIBRARY}")
target_link_options(MNN INTERFACE -Wl,--no-as-needed "${MNN_ENGINE}")

set(CMAKE_CXX_VISIBILITY_PRESET hidden)  # As many Android apps have it.
add_subdirectory(exported mkb_kernels)
add_executable(app app.cpp)
target_link_libraries(app PRIVATE mkb_kernels)
