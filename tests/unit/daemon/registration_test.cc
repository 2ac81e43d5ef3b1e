#include <sys/socket.h>
#include <sys/un.h>
#include <utime.h>

#include "base/files.h"
#include "daemon/deviceplugin/client.h"
#include "daemon/deviceplugin/sockets.h"
#include "supervisor/protocol.h"
#include "tests/unit/support.h"

namespace amvgpu {
namespace {

Descriptor BoundTo(const std::string& path) {
  sockaddr_un address{.sun_family = AF_UNIX};
  path.copy(address.sun_path, sizeof address.sun_path - 1);
  Descriptor bound(socket(AF_UNIX, SOCK_STREAM, 0));
  EXPECT_EQ(bind(bound.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address), 0);
  return bound;
}

class KubeletSockets : public testing::Test {
 protected:
  void SetUp() override { ASSERT_TRUE(MakeFolders(DevicePluginFolder(kubelet_.path())).ok()); }

  Status Attempt() const {
    return RegisterWithKubelet(kubelet_.path(), "amd.com/gpu", {outer_, inner_},
                               After(Duration(50)));
  }
  bool Sweep() const { return SweepSiblings(kubelet_.path(), "amd.com/gpu", {}); }

  const TemporaryFolder kubelet_;
  const std::string outer_ = DevicePluginFolder(kubelet_.path()) + "/amvgpu-1.sock";
  const std::string inner_ = InnerSocketOf(outer_);
};

TEST_F(KubeletSockets, NoneIsRegisteredThatAStartingKubeletHasDeleted) {
  EXPECT_THAT(Message(Attempt()), testing::HasSubstr("nothing listens there"));
  const Descriptor kubelet = BoundTo(RegistrationSocket(kubelet_.path()));
  ASSERT_EQ(listen(kubelet.get(), 8), 0);
  EXPECT_EQ(Message(Attempt()), "kubelet has deleted our socket");
  BoundTo(outer_);
  EXPECT_EQ(Message(Attempt()), "kubelet has deleted our socket");
  BoundTo(inner_);
  EXPECT_EQ(Attempt().code(), StatusCode::kDeadlineExceeded);  // this kubelet never answers
}

TEST_F(KubeletSockets, ARivalIsFoundAtOnceInAFolderThatWasQuiet) {
  const std::string folder = DevicePluginFolder(kubelet_.path());
  const utimbuf long_ago{1000, 1000};
  ASSERT_EQ(utime(folder.c_str(), &long_ago), 0);
  RivalFinder find_rival(kubelet_.path());
  EXPECT_EQ(find_rival(), "");
  {
    const Descriptor rival = BoundTo(folder + "/amd.com_gpu");
    EXPECT_EQ(find_rival(), "");
    ASSERT_EQ(listen(rival.get(), 8), 0);  // which does not change the folder
    EXPECT_EQ(find_rival(), folder + "/amd.com_gpu");
    ASSERT_EQ(utime(folder.c_str(), &long_ago), 0);
    EXPECT_EQ(find_rival(), folder + "/amd.com_gpu");
    EXPECT_EQ(find_rival(), folder + "/amd.com_gpu");
  }
  EXPECT_EQ(find_rival(), "");
}

TEST_F(KubeletSockets, ThoseOfAnInstanceThatIsAboutToListenStay) {
  const Descriptor inner = BoundTo(inner_);
  EXPECT_FALSE(Sweep());
  const Descriptor outer = BoundTo(outer_);
  EXPECT_FALSE(Sweep());
  EXPECT_TRUE(Exists(inner_) && Exists(outer_));
  ASSERT_EQ(listen(outer.get(), 8), 0);
  EXPECT_TRUE(Sweep());
}

TEST_F(KubeletSockets, ThoseOfAKilledInstanceAreRemoved) {
  for (const std::string& path : {outer_, inner_}) {
    BoundTo(path);
    const utimbuf earlier{.modtime = std::time(nullptr) - 5};
    ASSERT_EQ(utime(path.c_str(), &earlier), 0);
  }
  EXPECT_FALSE(Sweep());
  EXPECT_FALSE(Sweep());
  EXPECT_THAT(ListFolder(DevicePluginFolder(kubelet_.path())), testing::IsEmpty());
}

}  // namespace
}  // namespace amvgpu
