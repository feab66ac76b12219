#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "core/base/error.hpp"
#include "core/base/fields.hpp"
#include "core/base/ids.hpp"

namespace drover {

struct Variable {
  std::string name;
  std::string value;
  bool is_template = false;
  /// The variable is left unset if its template expands to nothing.
  bool is_unset_if_empty = false;
  DROVER_FIELDS(name, value, is_template, is_unset_if_empty)
};

/// A part of a job's request that a variable can quote. The amounts are those of the first chunk.
enum class RequestField : uint8_t {
  account,
  qos,
  cores_per_node,
  cores_per_slot,
  slots_per_node,
  megabytes_per_node,
  megabytes_per_core,
  gpus_per_node,
  gpus_per_slot,
  kCount
};

/// Says that a variable quotes a part of the request, and so must be updated if the job is altered.
struct Binding {
  std::string variable;
  RequestField field = RequestField::account;
  DROVER_FIELDS(variable, field)
};

/// A job's environment variables. A later variable replaces an earlier one of the same name.
struct Environment {
  std::vector<Variable> variables;
  std::vector<Binding> bindings;
  DROVER_FIELDS(variables, bindings)

  /// Puts the variables and bindings of `added` after these, so that they win.
  void append(const Environment& added) {
    variables.insert(variables.end(), added.variables.begin(), added.variables.end());
    bindings.insert(bindings.end(), added.bindings.begin(), added.bindings.end());
  }
};

/// A script or an encoded Environment. Jobs refer to it by its digest, so that many can share one.
struct Attachment {
  Digest digest;
  std::string content;
  DROVER_FIELDS(digest, content)
};

/// Checks the names, the templates and the sizes.
Result<> validate(const Environment& environment);

}  // namespace drover
