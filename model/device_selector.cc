#include "model/device_selector.h"

#include <algorithm>

#include "base/text.h"

namespace amvgpu {
namespace {

using SelectorOp = SelectorExpression::Op;
// Nothing stands for CEL's error value.
using Evaluated = std::optional<AttributeValue>;

Evaluated Evaluate(const SelectorExpression& expression, const Device& device);

bool IsBool(const Evaluated& value, bool wanted) {
  return value && std::get<bool>(*value) == wanted;
}

// As in CEL, an operand that decides the result hides an error in the other, on either side.
Evaluated EvaluateLogic(const SelectorExpression& expression, const Device& device, bool decisive) {
  bool failed = false;
  for (const SelectorExpression::Ptr& operand : expression.operands) {
    const Evaluated value = Evaluate(*operand, device);
    if (IsBool(value, decisive)) return decisive;
    failed = failed || !value;
  }
  return failed ? std::nullopt : Evaluated(!decisive);
}

std::int64_t CompareValues(const AttributeValue& a, const AttributeValue& b) {
  const std::strong_ordering order = std::visit(
      [&b]<typename Value>(const Value& value) -> std::strong_ordering {
        if constexpr (std::is_same_v<Value, SemVer>) {
          return CompareSemVers(value, std::get<SemVer>(b));
        } else {
          return value <=> std::get<Value>(b);
        }
      },
      a);
  return std::is_eq(order) ? 0 : std::is_lt(order) ? -1 : 1;
}

Evaluated EvaluateEqualsAny(const AttributeValue& first, const SelectorExpression& expression,
                            const Device& device) {
  bool found = false;
  for (size_t i = 1; i < expression.operands.size(); ++i) {
    const Evaluated other = Evaluate(*expression.operands[i], device);
    if (!other) return std::nullopt;
    found = found || CompareValues(first, *other) == 0;
  }
  return found;
}

AttributeValue ApplyToOne(SelectorOp op, const AttributeValue& value) {
  if (op == SelectorOp::kNot) return !std::get<bool>(value);
  if (op == SelectorOp::kLowerAscii) return ToLower(std::get<std::string>(value));
  std::string upper = std::get<std::string>(value);
  for (char& c : upper) c = c >= 'a' && c <= 'z' ? static_cast<char>(c - 'a' + 'A') : c;
  return upper;
}

AttributeValue ApplyToTwo(SelectorOp op, const AttributeValue& a, const AttributeValue& b) {
  if (op == SelectorOp::kCompare) return CompareValues(a, b);
  if (op == SelectorOp::kVersionNumber)
    return NumberOfSemVer(std::get<SemVer>(a), std::get<std::int64_t>(b));
  const std::string& text = std::get<std::string>(a);
  const std::string& part = std::get<std::string>(b);
  if (op == SelectorOp::kStartsWith) return text.starts_with(part);
  if (op == SelectorOp::kEndsWith) return text.ends_with(part);
  return text.find(part) != std::string::npos;
}

Evaluated Evaluate(const SelectorExpression& expression, const Device& device) {
  const SelectorOp op = expression.op;
  if (op == SelectorOp::kConstant) return expression.constant;
  if (op == SelectorOp::kRead) return expression.property->read(device);
  if (op == SelectorOp::kHas) return expression.property->read(device).has_value();
  if (op == SelectorOp::kIsShareable) return IsShareable(device);
  if (op == SelectorOp::kAnd || op == SelectorOp::kOr)
    return EvaluateLogic(expression, device, /*decisive=*/op == SelectorOp::kOr);
  const Evaluated first = Evaluate(*expression.operands[0], device);
  if (!first) return std::nullopt;
  if (op == SelectorOp::kIf)
    return Evaluate(*expression.operands[IsBool(first, true) ? 1 : 2], device);
  if (op == SelectorOp::kEqualsAny) return EvaluateEqualsAny(*first, expression, device);
  if (expression.operands.size() == 1) return ApplyToOne(op, *first);
  const Evaluated second = Evaluate(*expression.operands[1], device);
  return second ? Evaluated(ApplyToTwo(op, *first, *second)) : std::nullopt;
}

}  // namespace

SelectorExpression::Ptr SelectorExpression::Constant(AttributeValue value) {
  return std::make_shared<const SelectorExpression>(
      SelectorExpression{.op = Op::kConstant, .constant = std::move(value)});
}

SelectorExpression::Ptr SelectorExpression::OfProperty(Op op, const DeviceProperty& property) {
  return std::make_shared<const SelectorExpression>(
      SelectorExpression{.op = op, .property = &property});
}

SelectorExpression::Ptr SelectorExpression::Of(Op op, std::vector<Ptr> operands) {
  SelectorExpression expression{.op = op, .operands = std::move(operands)};
  if (std::ranges::all_of(expression.operands,
                          [](const Ptr& it) { return it->op == Op::kConstant; }))
    return Constant(*Evaluate(expression, Device()));
  for (const Ptr& operand : expression.operands) expression.terms += operand->terms;
  return std::make_shared<const SelectorExpression>(std::move(expression));
}

bool DeviceSelector::Matches(const Device& device) const {
  return IsBool(Evaluate(*condition_, device), true);
}

bool DeviceSelector::is_always_true() const {
  return condition_->op == SelectorOp::kConstant && std::get<bool>(condition_->constant);
}

}  // namespace amvgpu
