#include "api/quantity.h"

#include <algorithm>
#include <string>

#include "base/text.h"

namespace amvgpu {
namespace {

struct Scale {
  int tens = 0;
  int twos = 0;
};

std::optional<Scale> ParseSuffix(std::string_view suffix) {
  if (suffix.empty()) return Scale{};
  if (suffix == "m") return Scale{.tens = -3};
  if (suffix == "u") return Scale{.tens = -6};
  if (suffix == "n") return Scale{.tens = -9};
  const auto place_in = [&](std::string_view letters) {
    return static_cast<int>(letters.find(suffix[0]) + 1);
  };
  if (suffix.size() == 1 && place_in("kMGTPE") > 0) return Scale{.tens = 3 * place_in("kMGTPE")};
  if (suffix.substr(1) == "i" && place_in("KMGTPE") > 0)
    return Scale{.twos = 10 * place_in("KMGTPE")};
  if (place_in("eE") == 0) return std::nullopt;
  suffix.remove_prefix(suffix.substr(1).starts_with('+') ? 2 : 1);
  const auto exponent = ParseNumber<std::int8_t>(suffix);
  return exponent ? std::optional(Scale{.tens = *exponent}) : std::nullopt;
}

struct Parsed {
  std::int64_t rounded_up;
  bool exact;
};

std::optional<Parsed> Parse(std::string_view text, int tens) {
  const std::string_view rest = text.substr(text.starts_with('+') ? 1 : 0);
  std::string digits(rest.substr(0, std::min(rest.find_first_not_of("0123456789."), rest.size())));
  const std::optional<Scale> scale = ParseSuffix(rest.substr(digits.size()));
  if (const size_t point = digits.find('.'); point != std::string::npos) {
    digits.erase(point, 1);
    tens -= static_cast<int>(digits.size() - point);
  }
  std::optional<std::int64_t> number = ParseNumber<std::int64_t>(digits);
  if (!scale || !number ||
      __builtin_mul_overflow(*number, std::int64_t{1} << scale->twos, &*number))
    return std::nullopt;
  for (tens += scale->tens; tens > 0; --tens) {
    if (__builtin_mul_overflow(*number, 10, &*number)) return std::nullopt;
  }
  bool exact = true;
  for (; tens < 0; ++tens) {
    exact = exact && *number % 10 == 0;
    *number /= 10;
  }
  return Parsed{*number + (exact ? 0 : 1), exact};
}

}  // namespace

StatusOr<std::int64_t> ParseQuantity(std::string_view text) {
  const std::optional<Parsed> parsed = Parse(text, 0);
  if (!parsed || !parsed->exact)
    return Invalid("{} is not a whole number from 0 to 2^63", Quote(text));
  return parsed->rounded_up;
}

StatusOr<std::int64_t> ParseScaledQuantity(std::string_view text, int tens) {
  const std::optional<Parsed> parsed = Parse(text, tens);
  if (!parsed) return Invalid("{} is not a quantity such as 2, 500m or 16Gi", Quote(text));
  return parsed->rounded_up;
}

}  // namespace amvgpu
