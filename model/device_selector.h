// A claim's device selector in compiled form. api/device_selector.h makes one from CEL.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "model/attributes.h"

namespace amvgpu {

// Its maker has checked the types of the operands. A quantity is a number.
struct SelectorExpression {
  using Ptr = std::shared_ptr<const SelectorExpression>;

  enum class Op : std::uint8_t {
    kConstant,
    kRead,  // of `property`; it fails if the device lacks that
    kHas,
    kIsShareable,
    kNot,
    kAnd,
    kOr,
    kIf,
    kEqualsAny,  // whether the first operand equals one of the others
    kCompare,    // -1, 0 or 1
    kStartsWith,
    kEndsWith,
    kContains,
    kLowerAscii,
    kUpperAscii,
    kVersionNumber,  // the second operand is 0 for the major number, 1 for the minor, or 2
  };

  static Ptr Constant(AttributeValue value);
  static Ptr OfProperty(Op op, const DeviceProperty& property);
  // A constant, if all operands are.
  static Ptr Of(Op op, std::vector<Ptr> operands);

  Op op;
  AttributeValue constant;
  const DeviceProperty* property = nullptr;
  std::vector<Ptr> operands;
  size_t terms = 1;  // that an evaluation may visit; an operand that is used twice counts twice
};

// Cheap to copy. Two are equal if their texts are.
class DeviceSelector {
 public:
  // `condition` must give true or false.
  DeviceSelector(std::string text, SelectorExpression::Ptr condition)
      : text_(std::make_shared<const std::string>(std::move(text))),
        condition_(std::move(condition)) {}

  bool operator==(const DeviceSelector& other) const { return text() == other.text(); }

  // False also if the answer depends on an attribute that the device lacks.
  bool Matches(const Device& device) const;
  // Whether it is true whatever the device, as the selector of our DeviceClass is.
  bool is_always_true() const;

  const std::string& text() const { return *text_; }
  size_t terms() const { return condition_->terms; }

 private:
  std::shared_ptr<const std::string> text_;
  SelectorExpression::Ptr condition_;
};

}  // namespace amvgpu
