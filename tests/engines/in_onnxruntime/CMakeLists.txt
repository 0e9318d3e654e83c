cmake_minimum_required(VERSION 3.18)
project(app CXX)
set(CMAKE_CXX_STANDARD 17)

add_subdirectory(${EXPORT} mkb_operators)
add_executable(app app.cpp)
target_include_directories(app PRIVATE ${EXPORT}/runtime/onnxruntime)  # In place of ONNX Runtime's own header.
target_link_libraries(app PRIVATE mkb_operators ${CMAKE_DL_LIBS})
