amvgpu_library(model PUBLIC amvgpu_base Boost::json PRIVATE absl::time)
