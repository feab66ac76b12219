#pragma once

#include <memory>
#include <string>
#include <vector>

#include "dialects/pbs/status/attributes.hpp"

// Prints a job, queue, node or server with all its attributes, as text, as XML, or as PBS Pro's
// JSON.

namespace drover::frontend::pbs {

class RecordWriter {
 public:
  virtual ~RecordWriter() = default;
  virtual void add(const std::string& name, const std::vector<Attribute>& attributes) = 0;
  virtual void close() {}
};

/// Each record's first line starts with `title`, and the other lines with `indent` blanks.
std::unique_ptr<RecordWriter> text_records(std::string title, size_t indent, bool wraps);
/// Each record becomes an `element`, whose first child, `name_element`, holds the record's name.
std::unique_ptr<RecordWriter> xml_records(std::string element, std::string name_element);
std::unique_ptr<RecordWriter> json_records(std::string group);

}  // namespace drover::frontend::pbs
