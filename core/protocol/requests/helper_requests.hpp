// The requests that carry files, tasks and terminals between a user's programs on different hosts.
// A client sends Ask. A helper gets that question by Listen, and answers it by Respond.
#pragma once

#include <cstdint>
#include <string>

#include "core/base/fields.hpp"
#include "core/base/ids.hpp"

namespace drover {

/// A kind of helper, which runs as a job's owner and takes questions from that user's clients.
enum class Service : uint8_t {
  files,     ///< It runs on any host, and is started when it is needed.
  tasks,     ///< It runs on each node of a job but the first.
  terminal,  ///< It runs wherever the interactive job does, so no host is named.
  kCount
};

/// Identifies one of the caller's helpers.
struct Helper {
  Service service = Service::files;
  JobId job;
  std::string host;
  DROVER_FIELDS(service, job, host)
  auto operator<=>(const Helper&) const = default;
};

/// Puts a question to a helper, and waits for its response. The helper may get the question more
/// than once.
struct Ask {
  Helper helper;
  std::string body;
  DROVER_FIELDS(helper, body)
};

/// Sent by a helper on the door's own host, to wait for the next question.
struct Listen {
  Service service = Service::files;
  JobId job;
  DROVER_FIELDS(service, job)
};

/// Sent by a helper, to answer the question that came with this ticket.
struct Respond {
  RequestKey ticket;
  std::string body;
  DROVER_FIELDS(ticket, body)
};

/// A question on its way to a helper, or the helper's response on its way back.
struct Relayed {
  RequestKey ticket;
  JobId job;
  std::string body;
  DROVER_FIELDS(ticket, job, body)
};

}  // namespace drover
