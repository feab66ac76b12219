#pragma once

#include <nlohmann/json.hpp>

#include "client/connection/client.hpp"
#include "web/server/routes.hpp"

namespace drover::frontend::web {

/// One request to the API, from a caller whose token the server has accepted.
class ApiCall {
 public:
  ApiCall(const HttpRequest& request, Match match, Client& client, CallerView caller)
      : request_(&request),
        parameters_(std::move(match.parameters)),
        client_(&client),
        caller_(std::move(caller)) {}

  [[nodiscard]] Client& client() const { return *client_; }
  [[nodiscard]] const CallerView& caller() const { return caller_; }

  [[nodiscard]] std::optional<std::string> text(const std::string& name) const;

  /// Parses a parameter with `parse`. Returns `otherwise` if the request does not have it.
  template <class T, class Parse>
  [[nodiscard]] Result<T> parsed(const std::string& name, Parse parse, T otherwise) const {
    const std::optional<std::string> written = text(name);
    if (!written) {
      return otherwise;
    }
    const auto value = parse(*written);
    return value ? Result<T>(T(*value)) : fail_at(name, value.error());
  }
  [[nodiscard]] Result<uint64_t> number(const std::string& name, uint64_t otherwise,
                                        uint64_t least = 0, uint64_t most = UINT64_MAX) const;
  [[nodiscard]] Result<bool> flag(const std::string& name) const;

  /// The selection in the request's parameters. A job's "name" has long meant a part of it here, so
  /// the selection's condition on it is "name_pattern".
  [[nodiscard]] Result<JobSelection> selection() const;

  /// Parses the body as JSON. An empty body counts as an empty object.
  [[nodiscard]] Result<nlohmann::json> body() const;
  /// Parses the body, which must be an object with no keys but the blank-separated `keys`.
  [[nodiscard]] Result<nlohmann::json> fields(std::string_view keys) const;

  template <class Answer>
  [[nodiscard]] Result<Answer> ask(const Request& query) const {
    return client_->call<Answer>(query);
  }
  /// Sends a change to the server. It takes effect once, however often it comes with the same
  /// Idempotency-Key.
  template <class Answer>
  [[nodiscard]] Result<Answer> change(const Request& request) const {
    return client_->call<Answer>(request, key());
  }

 private:
  [[nodiscard]] std::optional<RequestKey> key() const;

  const HttpRequest* request_;
  std::map<std::string, std::string> parameters_;
  Client* client_;
  CallerView caller_;
};

using Operation = std::function<Result<HttpResponse>(const ApiCall&)>;
/// The operations, by their operationId in openapi.json.
using Operations = std::map<std::string, Operation>;

Operations job_operations();
Operations selection_operations();
Operations cluster_operations();
Result<HttpResponse> metrics(const ApiCall& call);

/// A response with a JSON array of these elements, which are JSON already.
HttpResponse list_of(const std::vector<std::string>& elements);
/// A response with one page of a list. `next` is where the following page starts, if there is one.
HttpResponse page_of(std::string_view name, const std::vector<std::string>& elements,
                     std::optional<uint64_t> next);

}  // namespace drover::frontend::web
