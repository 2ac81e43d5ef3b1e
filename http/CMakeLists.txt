amvgpu_library(http PUBLIC amvgpu_base PRIVATE PkgConfig::libevent OpenSSL::SSL)
