#include "hook/libamvgpu/books/ledger.h"

#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <list>
#include <random>

#include "base/files.h"
#include "tests/unit/support.h"

namespace amvgpu::hook {
namespace {

constexpr std::uint64_t kLimit = 1000;
constexpr int kGpus = 2;

struct Order {
  enum Kind { kCharge, kRefund, kChurn } kind;
  int gpu;
  std::uint64_t pages;
};

// A process with a ledger of its own, which does as it is told.
class Client {
 public:
  explicit Client(const std::string& path) {
    std::array<int, 2> ends{};
    EXPECT_EQ(socketpair(AF_UNIX, SOCK_SEQPACKET, 0, ends.data()), 0);
    socket_ = Descriptor(ends[0]);
    const Descriptor theirs(ends[1]);
    pid_ = fork();
    if (pid_ == 0) Obey(path, theirs);
  }

  Client(const Client&) = delete;
  ~Client() {
    kill(pid_, SIGKILL);
    waitpid(pid_, nullptr, 0);
  }

  void Tell(const Order& order) const {
    EXPECT_EQ(write(socket_.get(), &order, sizeof order), sizeof order);
  }

  bool Answer() const {
    bool done = false;
    EXPECT_EQ(read(socket_.get(), &done, 1), 1);
    return done;
  }

  std::array<std::uint64_t, kGpus> held{};  // the model

 private:
  [[noreturn]] static void Obey(const std::string& path, const Descriptor& orders) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    SharedLedger ledger{};
    if (!ledger.Attach(path.c_str())) _exit(1);
    for (Order order{}; read(orders.get(), &order, sizeof order) == sizeof order;) {
      const int account = ledger.AccountOf(order.gpu + 1);
      if (order.kind == Order::kRefund) ledger.Refund(account, order.pages);
      const bool done =
          order.kind != Order::kCharge || ledger.TryCharge(account, order.pages, kLimit);
      if (write(orders.get(), &done, 1) != 1) break;
      while (order.kind == Order::kChurn) {
        if (ledger.TryCharge(account, order.pages, kLimit)) ledger.Refund(account, order.pages);
      }
    }
    _exit(0);
  }

  Descriptor socket_;
  pid_t pid_;
};

class LedgerModel : public testing::TestWithParam<unsigned> {
 protected:
  void SetUp() override { ASSERT_TRUE(observer.Attach(path.c_str())); }

  std::uint64_t Below(std::uint64_t end) { return random() % end; }

  std::uint64_t Modelled(int gpu) const {
    std::uint64_t total = 0;
    for (const Client& client : clients) total += client.held.at(gpu);
    return total;
  }

  // Kills processes in the middle of their updates, while they race each other.
  void ChurnAndKill(int gpu) {
    std::list<Client> doomed;
    for (int i = 0; i < 3; ++i)
      doomed.emplace_back(path).Tell({Order::kChurn, gpu, 1 + Below(200)});
    for (const Client& client : doomed) client.Answer();
    for (std::uint64_t looks = Below(30); looks > 0; --looks) {
      const std::uint64_t used = observer.Used(observer.AccountOf(gpu + 1));
      ASSERT_TRUE(Modelled(gpu) <= used && used <= kLimit) << used;
    }
  }

  void TakeOneStep() {
    if (clients.size() < 5) clients.emplace_back(path);
    const auto client = std::next(clients.begin(), static_cast<int>(Below(clients.size())));
    const int gpu = static_cast<int>(Below(kGpus));
    std::uint64_t& held = client->held.at(gpu);
    if (const std::uint64_t action = Below(20); action == 0) {
      ChurnAndKill(gpu);
    } else if (action < 3) {
      clients.erase(client);
    } else if (action < 8 && held > 0) {
      const std::uint64_t pages = 1 + Below(held);
      client->Tell({Order::kRefund, gpu, pages});
      client->Answer();
      held -= pages;
    } else {
      const std::uint64_t pages = 1 + Below(400);
      const bool fits = Modelled(gpu) + pages <= kLimit;
      client->Tell({Order::kCharge, gpu, pages});
      ASSERT_EQ(client->Answer(), fits);
      if (fits) held += pages;
    }
  }

  TemporaryFolder folder;
  const std::string path = folder.path() + "/ledger";
  std::mt19937 random{GetParam()};
  SharedLedger observer{};
  std::list<Client> clients;
};

TEST_P(LedgerModel, AgreesWithASumOverTheLivingWhileProcessesAreKilledAtRandom) {
  for (int step = 0; step < 500 && !HasFailure(); ++step) {
    TakeOneStep();
    // Not every time, so that charges also meet slots of the dead that nobody has emptied.
    const int gpu = static_cast<int>(Below(kGpus));
    if (Below(4) == 0) {
      ASSERT_EQ(observer.Used(observer.AccountOf(gpu + 1)), Modelled(gpu)) << "step " << step;
    }
  }
}

TEST_P(LedgerModel, OfRacingProcessesExactlyThoseThatFitSucceed) {
  for (int i = 0; i < 8; ++i) clients.emplace_back(path);
  for (int round = 0; round < 100; ++round) {
    const std::uint64_t pages = 130 + Below(400);
    for (const Client& client : clients) client.Tell({Order::kCharge, 0, pages});
    std::vector<const Client*> winners;
    for (const Client& client : clients) {
      if (client.Answer()) winners.push_back(&client);
    }
    ASSERT_EQ(winners.size(), kLimit / pages);
    for (const Client* winner : winners) {
      winner->Tell({Order::kRefund, 0, pages});
      winner->Answer();
    }
  }
}

INSTANTIATE_TEST_SUITE_P(Seeds, LedgerModel, testing::Values(1, 2, 3));

TEST(LedgerFile, CountsNewChargesAfterTheFileWasEmptied) {
  const TemporaryFolder folder;
  const std::string path = folder.path() + "/ledger";
  SharedLedger earlier{};
  SharedLedger later{};
  ASSERT_TRUE(earlier.Attach(path.c_str()) && earlier.TryCharge(earlier.AccountOf(1), 1, kLimit));
  ASSERT_EQ(truncate(path.c_str(), 0), 0);
  ASSERT_TRUE(later.Attach(path.c_str()));
  const int account = later.AccountOf(1);
  EXPECT_TRUE(earlier.TryCharge(account, 600, kLimit));
  EXPECT_FALSE(earlier.TryCharge(account, 600, kLimit));
  EXPECT_EQ(later.Used(account), 600);
}

// Containers keep the hook that they started with, so later hooks must keep this layout.
TEST(LedgerFormat, VersionOneIsStable) {
  const TemporaryFolder folder;
  const std::string path = folder.path() + "/ledger";
  SharedLedger ledger{};
  ASSERT_TRUE(ledger.Attach(path.c_str()) &&
              ledger.TryCharge(ledger.AccountOf(0x41), 0x42, kLimit));
  const std::string bytes = ReadFile(path).value();
  using std::string_literals::operator""s;
  EXPECT_EQ(bytes.size(), 525'328);
  EXPECT_EQ(bytes.substr(0, 17), "amvgpu\1\0\1\0\0\0\0\0\0\0A"s);
  EXPECT_EQ(bytes.substr(528, 16), "B\0\0\0\0\1\0\0B\0\0\0\0\1\0\0"s);
}

}  // namespace
}  // namespace amvgpu::hook
