#pragma once

#include <memory>
#include <string>
#include <vector>

#include "dialects/pbs/status/attributes.hpp"

// A job, queue, node or server with all its attributes: as text, as XML, or as PBS Pro's JSON.

namespace drover::cli::pbs {

class RecordWriter {
 public:
  virtual ~RecordWriter() = default;
  virtual void add(const std::string& name, const std::vector<Attribute>& attributes) = 0;
  virtual void close() {}
};

/// `title` and `indent` start the first line and the others.
std::unique_ptr<RecordWriter> text_records(std::string title, size_t indent, bool wraps);
/// Each record is an `element`, whose first child is its name.
std::unique_ptr<RecordWriter> xml_records(std::string element, std::string name_element);
std::unique_ptr<RecordWriter> json_records(std::string group);

}  // namespace drover::cli::pbs
