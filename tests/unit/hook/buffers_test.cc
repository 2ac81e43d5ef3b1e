// Buffers that are exported and imported among several processes, against a count of references.
#include "hook/libamvgpu/books/buffers.h"

#include <array>
#include <map>
#include <memory>
#include <random>
#include <set>

#include "tests/unit/support.h"

namespace amvgpu::hook {
namespace {

// Each has a slot of its own in the ledger, as a process has.
struct Party {
  SharedLedger ledger;
  Buffers buffers;
};

struct Reference {
  size_t party;
  bool is_descriptor;
  std::uint64_t buffer;  // also its dma-buf's identity, and its size in pages
};

class SharedBuffers : public testing::TestWithParam<unsigned> {
 protected:
  void SetUp() override {
    for (std::unique_ptr<Party>& party : parties) {
      party = std::make_unique<Party>();
      ASSERT_TRUE(party->ledger.Attach(path.c_str()));
    }
  }

  static Key Handle(int number) { return {kKfdHandles, static_cast<std::uint64_t>(number)}; }

  void Allocate(size_t who) {
    auto& [ledger, buffers] = *parties.at(who);
    const std::uint64_t buffer = ++last_number;
    ASSERT_TRUE(ledger.TryCharge(ledger.AccountOf(1), buffer, 1 << 29));
    buffers.AddHandle(ledger, Handle(last_number), {0, buffer});
    references[last_number] = {who, false, buffer};
  }

  // A handle is exported. A descriptor is duplicated, or sent to `receiver` and imported there.
  void Share(int number, const Reference& from, size_t receiver) {
    const bool imports = from.is_descriptor && random() % 3 != 0;
    const size_t who = imports ? receiver : from.party;
    auto& [ledger, buffers] = *parties.at(who);
    const int fd = ++last_number;
    references[fd] = {who, true, from.buffer};
    if (imports) {
      buffers.Import(ledger, fd, from.buffer, Handle(++last_number));
      references[last_number] = {who, false, from.buffer};
    } else if (from.is_descriptor) {
      buffers.DuplicateDmabuf(ledger, number, fd);
    } else {
      buffers.Export(ledger, Handle(number), fd, from.buffer);
    }
  }

  void Drop(int number) {
    const Reference reference = references.extract(number).mapped();
    auto& [ledger, buffers] = *parties.at(reference.party);
    ASSERT_EQ(buffers.MayBeDmabuf(number), reference.is_descriptor);
    if (reference.is_descriptor) {
      buffers.CloseDmabuf(ledger, number);
    } else {
      buffers.Release(ledger, buffers.TakeHandle(Handle(number)));
    }
  }

  std::uint64_t Alive() const {
    std::set<std::uint64_t> seen;
    std::uint64_t pages = 0;
    for (const auto& [number, reference] : references)
      pages += seen.insert(reference.buffer).second ? reference.buffer : 0;
    return pages;
  }

  TemporaryFolder folder;
  const std::string path = folder.path() + "/ledger";
  std::mt19937 random{GetParam()};
  std::array<std::unique_ptr<Party>, 3> parties;
  std::map<int, Reference> references;
  int last_number = 0;
};

TEST_P(SharedBuffers, EachCountsOnceWhileAnybodyHoldsIt) {
  for (int step = 0; step < 2000; ++step) {
    const size_t who = random() % parties.size();
    if (references.empty() || random() % 8 == 0) {
      Allocate(who);
    } else {
      const auto [number, reference] =
          *std::next(references.begin(), static_cast<int>(random() % references.size()));
      references.size() < 20 && random() % 2 == 0 ? Share(number, reference, who) : Drop(number);
    }
    ASSERT_EQ(parties.at(who)->ledger.Used(0), Alive()) << "step " << step;
  }
}

INSTANTIATE_TEST_SUITE_P(Seeds, SharedBuffers, testing::Values(1, 2, 3));

}  // namespace
}  // namespace amvgpu::hook
