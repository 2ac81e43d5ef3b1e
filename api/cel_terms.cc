#include "api/cel_terms.h"

#include <array>

#include "api/device_selector.h"
#include "api/quantity.h"
#include "base/collections.h"
#include "base/text.h"

namespace amvgpu::cel {
namespace {

using Op = SelectorExpression::Op;
using Operands = std::vector<SelectorExpression::Ptr>;

std::string NameOfType(Type type) {
  constexpr std::array kNames = {"a bool",     "an int",           "a string",
                                 "a version",  "a quantity",       "a list",
                                 "the device", "a map of domains", "a map of names"};
  return kNames[static_cast<size_t>(type)];
}

StatusOr<Term> Make(Type type, Op op, Operands operands) {
  Term term{type, SelectorExpression::Of(op, std::move(operands))};
  if (term.expression->terms <= kMaxSelectorTerms) return term;
  return Invalid(
      "it has more than {} terms, counting a cel.bind variable's at each use; simplify it",
      kMaxSelectorTerms);
}

SelectorExpression::Ptr Number(std::int64_t number) { return SelectorExpression::Constant(number); }

Term Has(const DeviceProperty& property) {
  return {Type::kBool, SelectorExpression::OfProperty(Op::kHas, property)};
}

Status ExpectValue(const Term& term, std::string_view what) {
  if (term.expression != nullptr) return ExpectType(term, term.type, what);
  return Invalid(
      "{} needs a value, not {}; name an attribute, as in device.attributes[\"{}\"].type", what,
      NameOfType(term.type), kDriverDomain);
}

Status ExpectAlike(const Term& left, const Term& right, std::string_view what) {
  RETURN_IF_ERROR(ExpectValue(left, what));
  return ExpectType(right, left.type,
                    fmt::format("with {} on one side, {}", NameOfType(left.type), what));
}

StatusOr<Term> FieldOfDevice(std::string_view name) {
  if (name == "driver") return Literal(std::string(kDriverDomain));
  if (name == "allowMultipleAllocations")
    return Term{Type::kBool,
                std::make_shared<const SelectorExpression>(SelectorExpression{Op::kIsShareable})};
  if (name == "attributes" || name == "capacity")
    return Term{.type = Type::kDomains, .of_capacity = name == "capacity"};
  return Invalid(
      "device has no field {}; use driver, attributes, capacity or allowMultipleAllocations",
      Quote(name));
}

std::vector<const DeviceProperty*> PropertiesIn(const Term& domain) {
  std::vector<const DeviceProperty*> properties;
  for (const DeviceProperty& property : DeviceProperties()) {
    if (property.domain == domain.domain && property.is_capacity() == domain.of_capacity)
      properties.push_back(&property);
  }
  return properties;
}

StatusOr<Term> DomainOf(const Term& domains, std::string_view name) {
  Term domain{
      .type = Type::kDomain, .of_capacity = domains.of_capacity, .domain = std::string(name)};
  if (!PropertiesIn(domain).empty()) return domain;
  return Invalid("no device has {0} in the domain {1}; write device.{0}[\"{2}\"].NAME",
                 domains.of_capacity ? "capacity" : "attributes", Quote(name), kDriverDomain);
}

StatusOr<Term> PropertyOf(const Term& domain, std::string_view name, bool is_optional) {
  // In the order of DeviceProperty::Type.
  constexpr std::array kTypes = {Type::kString, Type::kInt, Type::kVersion, Type::kQuantity};
  ASSIGN_OR_RETURN(const DeviceProperty* const property,
                   FindDeviceProperty(domain.domain, name, domain.of_capacity));
  return Term{kTypes[static_cast<size_t>(property->type)],
              SelectorExpression::OfProperty(Op::kRead, *property), is_optional};
}

StatusOr<Term> In(const Term& item, const Term& collection) {
  if (collection.type == Type::kList) {
    RETURN_IF_ERROR(ExpectValue(item, "in"));
    Operands operands = {item.expression};
    for (const Term& other : collection.items) {
      RETURN_IF_ERROR(ExpectAlike(item, other, "in"));
      operands.push_back(other.expression);
    }
    return Make(Type::kBool, Op::kEqualsAny, std::move(operands));
  }
  if (collection.type != Type::kDomain && collection.type != Type::kDomains) {
    return Invalid(
        "in needs a list or a map on its right, not {}; for a part of a string, use contains()",
        NameOfType(collection.type));
  }
  ASSIGN_OR_RETURN(const std::string name, ConstantText(item, "the key before in"));
  ASSIGN_OR_RETURN(const Term entry, Field(collection, name, /*is_optional=*/false));
  if (entry.type != Type::kDomain) return Has(*entry.expression->property);
  Operands present;
  for (const DeviceProperty* property : PropertiesIn(entry))
    present.push_back(Has(*property).expression);
  return Make(Type::kBool, Op::kOr, std::move(present));
}

// Whether comparing the two gives one of `signs`.
StatusOr<Term> Ordered(const Term& left, const Term& right, const std::vector<int>& signs) {
  ASSIGN_OR_RETURN(const Term sign,
                   Make(Type::kInt, Op::kCompare, {left.expression, right.expression}));
  Operands operands = {sign.expression};
  for (const int wanted : signs) operands.push_back(Number(wanted));
  return Make(Type::kBool, Op::kEqualsAny, std::move(operands));
}

StatusOr<Term> QuantityOf(const std::string& text) {
  const StatusOr<std::int64_t> amount = ParseQuantity(text);
  if (amount.ok()) return Term{Type::kQuantity, Number(*amount)};
  return Invalid("quantity() needs a whole amount such as \"64\" or \"16Gi\", not {}", Quote(text));
}

StatusOr<Term> VersionOf(const std::string& text) {
  if (std::optional<SemVer> version = ParseSemVer(text)) return Literal(*std::move(version));
  return Invalid("semver() needs three numbers such as \"6.10.5\", not {}", Quote(text));
}

struct Call {
  const Term& owner;
  const Term* argument;
  std::string name;  // such as "contains()"
};

template <Op op>
StatusOr<Term> StringMethod(const Call& call) {
  RETURN_IF_ERROR(ExpectType(call.owner, Type::kString, call.name));
  if (call.argument == nullptr) return Make(Type::kString, op, {call.owner.expression});
  RETURN_IF_ERROR(ExpectType(*call.argument, Type::kString, call.name));
  return Make(Type::kBool, op, {call.owner.expression, call.argument->expression});
}

// With a sign of 0 it gives the sign itself.
template <int sign>
StatusOr<Term> OrderMethod(const Call& call) {
  if (call.owner.type != Type::kQuantity && call.owner.type != Type::kVersion) {
    return Invalid("{} needs a quantity or a version, not {}; use <, == or >", call.name,
                   NameOfType(call.owner.type));
  }
  RETURN_IF_ERROR(ExpectAlike(call.owner, *call.argument, call.name));
  return sign == 0
             ? Make(Type::kInt, Op::kCompare, {call.owner.expression, call.argument->expression})
             : Ordered(call.owner, *call.argument, {sign});
}

template <int position>
StatusOr<Term> VersionNumber(const Call& call) {
  RETURN_IF_ERROR(ExpectType(call.owner, Type::kVersion, call.name));
  return Make(Type::kInt, Op::kVersionNumber, {call.owner.expression, Number(position)});
}

StatusOr<Term> AsInteger(const Call& call) {
  RETURN_IF_ERROR(ExpectType(call.owner, Type::kQuantity, call.name));
  return Term{Type::kInt, call.owner.expression};
}

StatusOr<Term> OptionalsValue(const Call& call) {
  if (call.owner.is_optional) return Term{call.owner.type, call.owner.expression};
  return Invalid("{} needs an optional value; write .?NAME before it", call.name);
}

StatusOr<Term> HasValue(const Call& call) {
  ASSIGN_OR_RETURN(const Term value, OptionalsValue(call));
  return Has(*value.expression->property);
}

StatusOr<Term> OrValue(const Call& call) {
  ASSIGN_OR_RETURN(const Term value, OptionalsValue(call));
  RETURN_IF_ERROR(ExpectType(*call.argument, value.type, call.name));
  return Conditional(Has(*value.expression->property), value, *call.argument);
}

struct KnownMethod {
  std::string_view name;
  size_t arguments;
  StatusOr<Term> (*compile)(const Call&);
};

constexpr auto kMethods = std::to_array<KnownMethod>({
    {"startsWith", 1, StringMethod<Op::kStartsWith>},
    {"endsWith", 1, StringMethod<Op::kEndsWith>},
    {"contains", 1, StringMethod<Op::kContains>},
    {"lowerAscii", 0, StringMethod<Op::kLowerAscii>},
    {"upperAscii", 0, StringMethod<Op::kUpperAscii>},
    {"compareTo", 1, OrderMethod<0>},
    {"isGreaterThan", 1, OrderMethod<1>},
    {"isLessThan", 1, OrderMethod<-1>},
    {"major", 0, VersionNumber<0>},
    {"minor", 0, VersionNumber<1>},
    {"patch", 0, VersionNumber<2>},
    {"asInteger", 0, AsInteger},
    {"orValue", 1, OrValue},
    {"hasValue", 0, HasValue},
    {"value", 0, OptionalsValue},
});

Status ExpectArguments(std::string_view name, const std::vector<Term>& arguments, size_t count) {
  if (arguments.size() == count) return OkStatus();
  return Invalid("{}() takes {}", name, count == 0 ? "no argument" : "one argument");
}

}  // namespace

Term Literal(AttributeValue value) {
  // In the order of AttributeValue.
  constexpr std::array kTypes = {Type::kString, Type::kInt, Type::kBool, Type::kVersion};
  const Type type = kTypes[value.index()];
  return {type, SelectorExpression::Constant(std::move(value))};
}

StatusOr<Term> List(std::vector<Term> items) {
  if (items.size() > kMaxSelectorTerms)
    return Invalid("a list has more than {} items; shorten it", kMaxSelectorTerms);
  for (const Term& item : items) RETURN_IF_ERROR(ExpectValue(item, "a list"));
  return Term{.type = Type::kList, .items = std::move(items)};
}

StatusOr<Term> Field(const Term& owner, std::string_view name, bool is_optional) {
  if (owner.type == Type::kDomain) return PropertyOf(owner, name, is_optional);
  if (is_optional)
    return Invalid("the ? before {} is supported only for an attribute or a capacity; remove it",
                   Quote(name));
  if (owner.type == Type::kDevice) return FieldOfDevice(name);
  if (owner.type == Type::kDomains) return DomainOf(owner, name);
  return Invalid("{} has no field {}; remove it, or add () for a method", NameOfType(owner.type),
                 Quote(name));
}

StatusOr<std::string> ConstantText(const Term& term, std::string_view what) {
  if (term.type == Type::kString && term.expression->op == Op::kConstant)
    return std::get<std::string>(term.expression->constant);
  return Invalid("{} must be a string in quotes", what);
}

Status ExpectType(const Term& term, Type type, std::string_view what) {
  if (term.is_optional)
    return Invalid("{} cannot take an optional value; add .orValue(DEFAULT)", what);
  if (term.type == type) return OkStatus();
  // In the order of Type.
  constexpr std::array kExamples = {"a comparison with ==", "1", "\"text\"", "semver(\"6.10.5\")",
                                    "quantity(\"16Gi\")"};
  return Invalid("{} needs {}, such as {}, not {}", what, NameOfType(type),
                 kExamples[static_cast<size_t>(type)], NameOfType(term.type));
}

StatusOr<Term> Not(const Term& term) {
  RETURN_IF_ERROR(ExpectType(term, Type::kBool, "!"));
  return Make(Type::kBool, Op::kNot, {term.expression});
}

StatusOr<Term> Binary(std::string_view symbol, const Term& left, const Term& right) {
  if (symbol == "in") return In(left, right);
  if (symbol == "&&" || symbol == "||") {
    RETURN_IF_ERROR(ExpectType(left, Type::kBool, symbol));
    RETURN_IF_ERROR(ExpectType(right, Type::kBool, symbol));
    return Make(Type::kBool, symbol == "&&" ? Op::kAnd : Op::kOr,
                {left.expression, right.expression});
  }
  RETURN_IF_ERROR(ExpectAlike(left, right, symbol));
  if (symbol == "==") return Make(Type::kBool, Op::kEqualsAny, {left.expression, right.expression});
  if (symbol == "!=") return Ordered(left, right, {-1, 1});
  if (left.type == Type::kQuantity || left.type == Type::kVersion)
    return Invalid("{0} cannot compare {1}; write A.compareTo(B) {0} 0", symbol,
                   NameOfType(left.type));
  std::vector<int> signs = {symbol.starts_with('<') ? -1 : 1};
  if (symbol.ends_with('=')) signs.push_back(0);
  return Ordered(left, right, signs);
}

StatusOr<Term> Conditional(const Term& condition, const Term& then, const Term& otherwise) {
  RETURN_IF_ERROR(ExpectType(condition, Type::kBool, "the condition before ?"));
  RETURN_IF_ERROR(ExpectAlike(then, otherwise, "? :"));
  return Make(then.type, Op::kIf, {condition.expression, then.expression, otherwise.expression});
}

StatusOr<Term> Function(std::string_view name, const std::vector<Term>& arguments) {
  if (name != "has" && name != "quantity" && name != "semver") {
    return Invalid("the function {} is not supported; use has, quantity, semver or cel.bind",
                   Quote(name));
  }
  RETURN_IF_ERROR(ExpectArguments(name, arguments, 1));
  const Term& argument = arguments[0];
  if (name == "has") {
    if (argument.expression != nullptr && argument.expression->op == Op::kRead)
      return Has(*argument.expression->property);
    return Invalid(
        "has() needs an attribute or a capacity, as in has(device.attributes[\"{}\"].uuid)",
        kDriverDomain);
  }
  ASSIGN_OR_RETURN(const std::string text,
                   ConstantText(argument, fmt::format("the argument of {}()", name)));
  return name == "quantity" ? QuantityOf(text) : VersionOf(text);
}

Status CheckMethodName(std::string_view name) {
  if (FindBy(kMethods, &KnownMethod::name, name) != nullptr) return OkStatus();
  std::vector<std::string> known;
  known.reserve(kMethods.size());
  for (const KnownMethod& method : kMethods) known.emplace_back(method.name);
  return Invalid("the method {} is not supported; use one of {}", Quote(name), Join(known, ", "));
}

StatusOr<Term> Method(const Term& owner, std::string_view name,
                      const std::vector<Term>& arguments) {
  const KnownMethod* const method = FindBy(kMethods, &KnownMethod::name, name);
  if (method == nullptr) return CheckMethodName(name);
  RETURN_IF_ERROR(ExpectArguments(name, arguments, method->arguments));
  return method->compile(
      {owner, arguments.empty() ? nullptr : arguments.data(), fmt::format("{}()", name)});
}

}  // namespace amvgpu::cel
