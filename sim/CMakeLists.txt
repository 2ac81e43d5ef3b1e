amvgpu_library(sim PUBLIC fmt::fmt driver_abi PRIVATE Boost::json PkgConfig::fuse)

add_executable(amvgpu-sim main.cc)
target_link_libraries(amvgpu-sim PRIVATE amvgpu_sim CLI11::CLI11)
