#pragma once

#include <functional>
#include <string_view>

#include "core/base/error.hpp"
#include "dialects/condor/classad/expression.hpp"

namespace drover::frontend::condor {

/// Returns the value of an attribute. It fails if the attribute exists under HTCondor, but its
/// value cannot be known here.
using Attributes = std::function<Result<Value>(const Expression& attribute)>;

/// Evaluates by HTCondor's rules, in which UNDEFINED and ERROR are values. It fails only for an
/// attribute or a function that is needed and not known.
Result<Value> evaluate(const Expression& expression, const Attributes& attributes);

/// Parses and evaluates an expression in which every attribute is undefined.
Result<Value> evaluate_constant(std::string_view text);

}  // namespace drover::frontend::condor
