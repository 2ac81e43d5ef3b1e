#include "api/cel_tokens.h"

#include <algorithm>

#include "base/text.h"

namespace amvgpu::cel {
namespace {

// No attribute is longer than 64.
constexpr size_t kLongestString = 256;

bool IsDigit(char c) { return c >= '0' && c <= '9'; }

bool IsNameCharacter(char c) {
  return IsDigit(c) || c == '_' || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
}

std::string CutOff(std::string_view& rest, size_t length) {
  std::string front(rest.substr(0, length));
  rest.remove_prefix(front.size());
  return front;
}

StatusOr<Token> ReadString(std::string_view& rest) {
  constexpr std::string_view kEscapes = "\\\"'nrt";
  constexpr std::string_view kEscaped = "\\\"'\n\r\t";
  std::string value;
  for (size_t i = 1; i < rest.size() && rest[i] != '\n'; ++i) {
    if (value.size() > kLongestString)
      return Invalid("a string has more than {} characters; no attribute is so long",
                     kLongestString);
    if (rest[i] == rest[0]) {
      rest.remove_prefix(i + 1);
      return Token{Token::Kind::kString, std::move(value)};
    }
    if (rest[i] != '\\' || i + 1 == rest.size()) {
      value += rest[i];
    } else if (const size_t escape = kEscapes.find(rest[++i]); escape != std::string_view::npos) {
      value += kEscaped[escape];
    } else {
      return Invalid("the escape {} is not supported; write the character itself",
                     Quote(rest.substr(i - 1, 2)));
    }
  }
  return Invalid("the string {} has no closing quote", Quote(value));
}

StatusOr<Token> ReadToken(std::string_view& rest) {
  if (rest[0] == '"' || rest[0] == '\'') return ReadString(rest);
  if (IsNameCharacter(rest[0])) {
    // A number takes in its fraction and its suffix, so that a refusal can name all of it.
    const bool is_number = IsDigit(rest[0]);
    size_t end = 0;
    while (end < rest.size() && (IsNameCharacter(rest[end]) || (is_number && rest[end] == '.')))
      ++end;
    return Token{is_number ? Token::Kind::kNumber : Token::Kind::kName, CutOff(rest, end)};
  }
  for (const std::string_view pair : {"&&", "||", "==", "!=", "<=", ">="}) {
    if (rest.starts_with(pair)) return Token{Token::Kind::kSymbol, CutOff(rest, 2)};
  }
  return Token{Token::Kind::kSymbol, CutOff(rest, 1)};
}

}  // namespace

StatusOr<std::vector<Token>> Tokenize(std::string_view text) {
  std::vector<Token> tokens;
  while (true) {
    text.remove_prefix(std::min(text.find_first_not_of(" \t\r\n\f"), text.size()));
    if (text.empty()) break;
    if (text.starts_with("//")) {
      text.remove_prefix(std::min(text.find('\n'), text.size()));
      continue;
    }
    ASSIGN_OR_RETURN(Token token, ReadToken(text));
    tokens.push_back(std::move(token));
  }
  tokens.push_back({Token::Kind::kEnd, ""});
  return tokens;
}

}  // namespace amvgpu::cel
