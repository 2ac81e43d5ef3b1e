#include <sys/socket.h>
#include <sys/un.h>

#include "base/files.h"
#include "daemon/deviceplugin/client.h"
#include "daemon/deviceplugin/sockets.h"
#include "tests/unit/support.h"

namespace amvgpu {
namespace {

TEST(Registration, NeverNamesASocketThatAStartingKubeletHasDeleted) {
  const TemporaryFolder folder;
  ASSERT_TRUE(MakeFolders(DevicePluginFolder(folder.path())).ok());
  const auto attempt = [&] {
    return Message(RegisterWithKubelet(folder.path(), "amd.com/gpu", "ours.sock",
                                       After(std::chrono::seconds(2))));
  };
  EXPECT_THAT(attempt(), testing::HasSubstr("nothing listens there"));

  sockaddr_un address{.sun_family = AF_UNIX};
  RegistrationSocket(folder.path()).copy(address.sun_path, sizeof address.sun_path - 1);
  const Descriptor kubelet(socket(AF_UNIX, SOCK_STREAM, 0));
  ASSERT_EQ(bind(kubelet.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address), 0);
  ASSERT_EQ(listen(kubelet.get(), 8), 0);
  EXPECT_EQ(attempt(), "kubelet has deleted our socket");
}

}  // namespace
}  // namespace amvgpu
