// The hook's two containers, against naive models.
#include <array>
#include <map>
#include <random>

#include "hook/libamvgpu/books/hash_table.h"
#include "hook/libamvgpu/books/ranges.h"
#include "tests/unit/support.h"

namespace amvgpu::hook {
namespace {

TEST(HashTable, AgreesWithAMap) {
  std::mt19937 random(1);
  HashTable<std::uint64_t> table{};
  std::map<std::pair<int, std::uint64_t>, std::uint64_t> model;
  for (std::uint64_t step = 1; step <= 100'000; ++step) {
    const std::pair key(static_cast<int>(random() % 3), random() % 3000);
    const auto known = model.extract(key);
    ASSERT_EQ(table.Take({key.first, key.second}), known.empty() ? 0 : known.mapped());
    if (random() % 3 != 0) {
      ASSERT_TRUE(table.Add({key.first, key.second}, model[key] = step));
    }
    if (step % 10'000 != 0) continue;
    size_t taken = 0;
    table.TakeIf(
        [&](const Key& other, std::uint64_t) { return other.space == key.first && ++taken > 0; });
    ASSERT_EQ(taken, std::erase_if(
                         model, [&](const auto& entry) { return entry.first.first == key.first; }));
  }
}

TEST(RangeList, AgreesWithAnOwnerForEachPage) {
  std::mt19937 random(1);
  RangeList list{};
  std::map<std::uint64_t, int> owners;
  for (int step = 0; step < 20'000; ++step) {
    const std::uint64_t first = random() % 5000;
    const Range range{first, first + 1 + random() % 30, static_cast<int>(random() % 3)};
    std::array<std::uint64_t, 3> expected{};
    for (std::uint64_t page = range.first; page < range.end; ++page) {
      if (const auto owner = owners.extract(page)) ++expected.at(owner.mapped());
    }
    ASSERT_EQ(list.PagesInPlace(range), expected.at(range.gpu));
    std::array<std::uint64_t, 3> removed{};
    ASSERT_TRUE(list.MakeRoom());
    list.Cut(range, [&](int gpu, std::uint64_t pages) { removed.at(gpu) += pages; });
    ASSERT_EQ(removed, expected);
    if (random() % 4 == 0) continue;
    list.Add(range);
    for (std::uint64_t page = range.first; page < range.end; ++page) owners[page] = range.gpu;
  }
}

}  // namespace
}  // namespace amvgpu::hook
