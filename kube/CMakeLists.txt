amvgpu_library(kube PUBLIC amvgpu_model PRIVATE CURL::libcurl yaml-cpp::yaml-cpp)
