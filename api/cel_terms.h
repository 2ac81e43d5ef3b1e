// The types of a device selector's CEL, and what its fields, operators and functions mean.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/status.h"
#include "model/device_selector.h"

namespace amvgpu::cel {

enum class Type : std::uint8_t {
  kBool,
  kInt,
  kString,
  kVersion,
  kQuantity,
  // These exist only while compiling, and have no expression.
  kList,
  kDevice,
  kDomains,  // device.attributes or device.capacity
  kDomain,   // one entry of those
};

struct Term {
  Type type;
  SelectorExpression::Ptr expression;
  bool is_optional = false;  // it comes from .?name
  bool of_capacity = false;  // for kDomains and kDomain
  std::string domain;
  std::vector<Term> items;  // of a list
};

Term Literal(AttributeValue value);
StatusOr<Term> List(std::vector<Term> items);

// owner.name or owner["name"]; with `is_optional`, owner.?name.
StatusOr<Term> Field(const Term& owner, std::string_view name, bool is_optional);

// `what` names the place where the text is needed, for the error.
StatusOr<std::string> ConstantText(const Term& term, std::string_view what);
Status ExpectType(const Term& term, Type type, std::string_view what);

StatusOr<Term> Not(const Term& term);
// One of && || == != < <= > >= in.
StatusOr<Term> Binary(std::string_view symbol, const Term& left, const Term& right);
StatusOr<Term> Conditional(const Term& condition, const Term& then, const Term& otherwise);

StatusOr<Term> Function(std::string_view name, const std::vector<Term>& arguments);
// It is asked before the arguments are read, as those of a macro would not compile.
Status CheckMethodName(std::string_view name);
StatusOr<Term> Method(const Term& owner, std::string_view name, const std::vector<Term>& arguments);

}  // namespace amvgpu::cel
