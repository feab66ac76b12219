#pragma once

#include <nlohmann/json.hpp>

#include "client/connection/client.hpp"
#include "web/server/routes.hpp"

namespace drover::cli::web {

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

  /// What `parse` makes of a parameter, or else `otherwise`.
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

  /// An empty body stands for an empty object.
  [[nodiscard]] Result<nlohmann::json> body() const;
  /// An object with none but these keys, which stand between blanks.
  [[nodiscard]] Result<nlohmann::json> fields(std::string_view keys) const;

  template <class Answer>
  [[nodiscard]] Result<Answer> ask(const Request& query) const {
    return client_->call<Answer>(query);
  }
  /// Takes effect once, however often it comes with the same Idempotency-Key.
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
/// By their ids in the OpenAPI file.
using Operations = std::map<std::string, Operation>;

Operations job_operations();
Operations cluster_operations();
Result<HttpResponse> metrics(const ApiCall& call);

/// Of elements that are JSON already.
HttpResponse list_of(const std::vector<std::string>& elements);
/// `next` is where the following page starts, if there is one.
HttpResponse page_of(std::string_view name, const std::vector<std::string>& elements,
                     std::optional<uint64_t> next);

}  // namespace drover::cli::web
