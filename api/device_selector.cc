#include "api/device_selector.h"

#include <initializer_list>

#include "api/cel_terms.h"
#include "api/cel_tokens.h"
#include "base/collections.h"
#include "base/text.h"

namespace amvgpu {
namespace cel {
namespace {

// Recursive descent, with one function for each level of CEL's precedence.
class Parser {
 public:
  explicit Parser(std::vector<Token> tokens) : tokens_(std::move(tokens)) {}

  StatusOr<Term> ParseAll() {
    ASSIGN_OR_RETURN(Term term, ParseNested());
    if (next().kind != Token::Kind::kEnd) return Unexpected("the end");
    return term;
  }

 private:
  struct Variable {
    std::string name;
    Term value;
  };

  const Token& next() const { return tokens_[position_]; }

  bool Accept(std::string_view text) {
    if (next().kind == Token::Kind::kString || next().text != text) return false;
    ++position_;
    return true;
  }

  Status Unexpected(std::string_view expected) const {
    const Token& token = next();
    if (token.kind == Token::Kind::kSymbol && Contains(std::string_view("+-*/%"), token.text[0]))
      return Invalid("the operator {} is not supported; write the result as a constant",
                     token.text);
    return Invalid("expected {}, but found {}", expected,
                   token.kind == Token::Kind::kEnd ? "the end" : Quote(token.text));
  }

  Status Expect(std::string_view symbol) {
    return Accept(symbol) ? OkStatus() : Unexpected(Quote(symbol));
  }

  StatusOr<std::string> ParseName() {
    if (next().kind != Token::Kind::kName) return Unexpected("a name");
    return tokens_[position_++].text;
  }

  // Every recursion passes through here.
  StatusOr<Term> ParseNested() {
    if (depth_ > kMaxSelectorNesting)
      return Invalid("it is nested more than {} deep; simplify it", kMaxSelectorNesting);
    ++depth_;
    StatusOr<Term> term = ParseConditional();
    --depth_;
    return term;
  }

  StatusOr<Term> ParseConditional() {
    ASSIGN_OR_RETURN(Term condition, ParseOr());
    if (!Accept("?")) return condition;
    ASSIGN_OR_RETURN(const Term then, ParseOr());
    RETURN_IF_ERROR(Expect(":"));
    ASSIGN_OR_RETURN(const Term otherwise, ParseNested());
    return Conditional(condition, then, otherwise);
  }

  StatusOr<Term> ParseChain(std::initializer_list<std::string_view> symbols,
                            StatusOr<Term> (Parser::*parse_operand)()) {
    ASSIGN_OR_RETURN(Term left, (this->*parse_operand)());
    while (const auto* symbol = FindIf(symbols, [&](std::string_view it) { return Accept(it); })) {
      ASSIGN_OR_RETURN(const Term right, (this->*parse_operand)());
      ASSIGN_OR_RETURN(left, Binary(*symbol, left, right));
    }
    return left;
  }

  StatusOr<Term> ParseOr() { return ParseChain({"||"}, &Parser::ParseAnd); }
  StatusOr<Term> ParseAnd() { return ParseChain({"&&"}, &Parser::ParseRelation); }
  StatusOr<Term> ParseRelation() {
    return ParseChain({"==", "!=", "<", "<=", ">", ">=", "in"}, &Parser::ParseNegation);
  }

  StatusOr<Term> ParseNegation() {
    int negations = 0;
    while (Accept("!")) ++negations;
    StatusOr<Term> term = ParseMembers();
    for (; negations > 0 && term.ok(); --negations) term = Not(*term);
    return term;
  }

  StatusOr<Term> ParseMembers() {
    StatusOr<Term> term = ParsePrimary();
    while (term.ok()) {
      if (Accept(".")) {
        term = ParseAfterDot(*term);
      } else if (Accept("[")) {
        term = ParseIndex(*term);
      } else {
        break;
      }
    }
    return term;
  }

  StatusOr<Term> ParseAfterDot(const Term& owner) {
    const bool is_optional = Accept("?");
    ASSIGN_OR_RETURN(const std::string name, ParseName());
    if (is_optional || !Accept("(")) return Field(owner, name, is_optional);
    RETURN_IF_ERROR(CheckMethodName(name));
    ASSIGN_OR_RETURN(const std::vector<Term> arguments, ParseItems(")"));
    return Method(owner, name, arguments);
  }

  StatusOr<Term> ParseIndex(const Term& owner) {
    const bool is_optional = Accept("?");
    ASSIGN_OR_RETURN(const Term key, ParseNested());
    RETURN_IF_ERROR(Expect("]"));
    ASSIGN_OR_RETURN(const std::string name, ConstantText(key, "a key in [ ]"));
    return Field(owner, name, is_optional);
  }

  StatusOr<std::vector<Term>> ParseItems(std::string_view closing) {
    std::vector<Term> items;
    while (!Accept(closing)) {
      ASSIGN_OR_RETURN(Term item, ParseNested());
      items.push_back(std::move(item));
      if (Accept(",")) continue;
      RETURN_IF_ERROR(Expect(closing));
      break;
    }
    return items;
  }

  StatusOr<Term> ParsePrimary() {
    if (next().kind == Token::Kind::kString) return Literal(tokens_[position_++].text);
    if (next().kind == Token::Kind::kName) return ParseNamed(tokens_[position_++].text);
    if (next().kind == Token::Kind::kNumber) return ParseInteger(1);
    if (Accept("-")) return ParseInteger(-1);
    if (Accept("[")) {
      ASSIGN_OR_RETURN(std::vector<Term> items, ParseItems("]"));
      return List(std::move(items));
    }
    if (!Accept("(")) return Unexpected("a value");
    ASSIGN_OR_RETURN(Term term, ParseNested());
    RETURN_IF_ERROR(Expect(")"));
    return term;
  }

  StatusOr<Term> ParseInteger(int sign) {
    if (next().kind != Token::Kind::kNumber) return Unexpected("a number");
    const std::string_view text = tokens_[position_++].text;
    const std::optional<std::int64_t> number = text.starts_with("0x")
                                                   ? ParseNumber<std::int64_t>(text.substr(2), 16)
                                                   : ParseNumber<std::int64_t>(text);
    if (number) return Literal(sign * *number);
    return Invalid(
        "the number {} is not supported; write a whole number, or quantity(\"16Gi\") for a size",
        Quote(text));
  }

  StatusOr<Term> ParseNamed(const std::string& name) {
    if (name == "true" || name == "false") return Literal(name == "true");
    if (Accept("(")) {
      ASSIGN_OR_RETURN(const std::vector<Term> arguments, ParseItems(")"));
      return Function(name, arguments);
    }
    for (size_t i = variables_.size(); i-- > 0;) {
      if (variables_[i].name == name) return variables_[i].value;
    }
    if (name == "device") return Term{Type::kDevice};
    if (name == "cel") return ParseBind();
    return Invalid("the name {} is not known; start with device, or put a string in quotes",
                   Quote(name));
  }

  // What follows "cel" in cel.bind(name, value, result).
  StatusOr<Term> ParseBind() {
    for (const char* part : {".", "bind", "("}) RETURN_IF_ERROR(Expect(part));
    ASSIGN_OR_RETURN(std::string name, ParseName());
    RETURN_IF_ERROR(Expect(","));
    ASSIGN_OR_RETURN(Term value, ParseNested());
    RETURN_IF_ERROR(Expect(","));
    variables_.push_back({std::move(name), std::move(value)});
    ASSIGN_OR_RETURN(Term result, ParseNested());
    variables_.pop_back();
    RETURN_IF_ERROR(Expect(")"));
    return result;
  }

  const std::vector<Token> tokens_;
  size_t position_ = 0;
  int depth_ = 0;
  std::vector<Variable> variables_;  // the innermost last
};

StatusOr<SelectorExpression::Ptr> Compile(std::string_view text) {
  if (text.size() > kMaxSelectorLength)
    return Invalid("it is longer than {} bytes; shorten it", kMaxSelectorLength);
  ASSIGN_OR_RETURN(std::vector<Token> tokens, Tokenize(text));
  ASSIGN_OR_RETURN(const Term term, Parser(std::move(tokens)).ParseAll());
  RETURN_IF_ERROR(ExpectType(term, Type::kBool, "its result"));
  return term.expression;
}

}  // namespace
}  // namespace cel

StatusOr<DeviceSelector> ParseDeviceSelector(std::string_view cel) {
  StatusOr<SelectorExpression::Ptr> condition = cel::Compile(cel);
  if (!condition.ok()) return WithContext(condition.status(), "selector " + Quote(Trim(cel)));
  return DeviceSelector(std::string(cel), *std::move(condition));
}

}  // namespace amvgpu
