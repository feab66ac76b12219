#pragma once

#include "config/server/config.hpp"
#include "core/model/status/job_reader.hpp"
#include "core/protocol/messages/messages.hpp"
#include "storage/reader.hpp"

namespace drover {

/// What a request of the size `sent` would take with each job in full, which is what the limit on a
/// request applies to. It also refuses a variant without a model, so call it first.
Result<Bytes> expanded_size(const Submit& submit, Bytes sent);

/// Checks everything about a submission that needs no queue's state, drops unused attachments, and
/// lists the queues that it must visit.
Result<Submission> prepare_submission(Caller caller, Submit submit, const ServerConfig& config,
                                      const Reader& reader, Time now);

/// Refuses a deadline that has passed, or that the policy would ignore.
Result<> check_deadline(std::optional<Time> deadline, const Policy& policy, Time now);

/// Refuses a host from which the configuration lets no jobs be submitted.
Result<> check_host(const std::string& host, const ServerConfig& config, const Reader& reader);

}  // namespace drover
