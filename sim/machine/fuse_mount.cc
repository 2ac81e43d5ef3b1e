#include "sim/machine/fuse_mount.h"

#define FUSE_USE_VERSION 31
#include <fcntl.h>
#include <fmt/format.h>
#include <fuse.h>
#include <fuse_lowlevel.h>
#include <sys/mount.h>

#include <filesystem>

#include "sim/system.h"

namespace amvgpu::sim {

struct FuseMount::State {
  fuse* file_system = nullptr;
  fuse_buf request{};
};

FuseMount::FuseMount(const std::string& folder, const fuse_operations& operations, void* context,
                     PathCheck check)
    : state_(new State) {
  // Mounted here, since libfuse's own mounting may write to the machine's /etc/mtab.
  const int device = Check(open("/dev/fuse", O_RDWR | O_NONBLOCK | O_CLOEXEC), "open /dev/fuse");
  std::filesystem::create_directories(folder);
  const bool by_kernel = check == PathCheck::kByKernel;
  const std::string options = fmt::format("fd={},rootmode=40000,user_id=0,group_id=0,allow_other{}",
                                          device, by_kernel ? ",default_permissions" : "");
  Check(mount("amvgpu-sim", folder.c_str(), "fuse", MS_NOSUID | MS_NODEV, options.c_str()),
        "mount " + folder);

  fuse_operations uncached = operations;
  uncached.init = [](fuse_conn_info* /*connection*/, fuse_config* config) {
    config->direct_io = 1;
    config->attr_timeout = 0;
    return Context();
  };
  fuse_args arguments = FUSE_ARGS_INIT(0, nullptr);
  fuse_opt_add_arg(&arguments, "amvgpu-sim");
  fuse_opt_add_arg(&arguments, by_kernel ? "-oentry_timeout=0" : "-oentry_timeout=60");
  state_->file_system = fuse_new(&arguments, &uncached, sizeof uncached, context);
  fuse_opt_free_args(&arguments);
  Check(state_->file_system == nullptr
            ? -1
            : fuse_mount(state_->file_system, fmt::format("/dev/fd/{}", device).c_str()),
        "start FUSE");
}

FuseMount::~FuseMount() {
  fuse_destroy(state_->file_system);
  std::free(state_->request.mem);
}

void* FuseMount::Context() { return fuse_get_context()->private_data; }

int FuseMount::fd() const { return fuse_session_fd(fuse_get_session(state_->file_system)); }

void FuseMount::ServeOneRequest() {
  fuse_session* const session = fuse_get_session(state_->file_system);
  if (fuse_session_receive_buf(session, &state_->request) > 0)
    fuse_session_process_buf(session, &state_->request);
}

}  // namespace amvgpu::sim
