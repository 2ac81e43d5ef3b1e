# Each target installs what it needs first.
.PHONY: build demo test test-long bench soak sanitize fuzz lint format image image-arm64 package install manifests clean

# If the demo makes the first build, that is not optimised. The next target then builds anew.
PRESET = $(if $(filter demo_programs,$(TARGETS)),demo,default)
build:
	@scripts/setup build
	@test -e build/build.ninja || cmake --preset $(PRESET)
	@test $(PRESET) = demo || ! grep -qx CMAKE_BUILD_TYPE:STRING=Demo build/CMakeCache.txt || cmake --preset default
	@flock build/build.lock cmake --build --preset default $(if $(TARGETS),--target $(TARGETS))

demo:
	@scripts/demo $(if $(STAY),--stay)

test:
	@scripts/test $(SUITES)

test-long:
	@scripts/test-long $(SUITES)

bench:
	@scripts/bench

soak:
	@scripts/soak $(if $(PODS),--pods $(PODS)) $(if $(FAULTS),--faults $(FAULTS)) $(if $(SEED),--seed $(SEED)) $(if $(DELIVERY),--delivery $(DELIVERY))

sanitize:
	@scripts/sanitize

fuzz:
	@scripts/fuzz $(if $(SECONDS_EACH),--seconds $(SECONDS_EACH))

lint: build
	@scripts/lint

format:
	@scripts/lint --fix

image: build
	@scripts/setup rocm
	@scripts/images amvgpu
	@echo "The image localhost/amvgpu:$$(build/bin/amvgpud --version) is in build/images/amvgpu.tar"

image-arm64:
	@scripts/setup build arm64
	@test -e build/arm64/build.ninja || cmake --preset arm64
	@cmake --build --preset arm64
	@AMVGPU_ARCH=arm64 scripts/images amvgpu
	@echo "The programs are in build/arm64, and the image is build/images/amvgpu-arm64.tar"

package: build
	@scripts/package

PREFIX ?= /usr/local
install: build
	@cmake --install build --strip --prefix "$(PREFIX)"

manifests:
	@scripts/manifests

clean:
	rm -rf build
