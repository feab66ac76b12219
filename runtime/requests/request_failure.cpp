#include "runtime/requests/request_failure.hpp"

#include <cxxabi.h>
#include <spdlog/spdlog.h>

#include <array>
#include <cstdlib>
#include <memory>
#include <string>
#include <typeinfo>
#include <utility>
#include <variant>

#include "core/base/text.hpp"
#include "storage/records.hpp"

namespace drover {
namespace {

std::string name_of(const std::type_info& type) {
  const std::unique_ptr<char, void (*)(void*)> name(
      abi::__cxa_demangle(type.name(), nullptr, nullptr, nullptr), std::free);
  return replace_all(name ? name.get() : type.name(), "drover::", "");
}

template <class... Kinds>
std::string name_of_kind(std::optional<size_t> index, const std::variant<Kinds...>* /*variant*/) {
  const std::array types = {&typeid(Kinds)...};
  return index && *index < types.size() ? name_of(*types.at(*index)) : "of no known kind";
}

}  // namespace

std::optional<Answer> answer_if_it_throws(ClientRequest call,
                                          const std::function<void(ClientRequest)>& serve) {
  const RequestId request = call.caller.request;
  const std::string user = call.caller.user;
  const std::string host = call.caller.host;
  const std::optional<size_t> kind = peek_alternative(call.request.bytes);
  try {
    serve(std::move(call));
    return std::nullopt;
  } catch (const StoreDamaged&) {
    throw;
  } catch (const std::exception& error) {
    spdlog::error("a request {} by {} on {} failed with {}: {}",
                  name_of_kind(kind, static_cast<const Request*>(nullptr)), quote(user), host,
                  name_of(typeid(error)), printable(error.what()));
    // The cause stays in the log, since it may quote what the caller is not allowed to see.
    return Answer{request,
                  pack(Response(Error{Fault::system,
                                      "the server failed on this request, and changed nothing; an "
                                      "administrator can find the cause in server.log"}))};
  }
}

}  // namespace drover
