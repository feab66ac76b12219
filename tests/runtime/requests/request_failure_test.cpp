#include "runtime/requests/request_failure.hpp"

#include <catch2/catch.hpp>
#include <spdlog/sinks/ostream_sink.h>
#include <spdlog/spdlog.h>

#include <memory>
#include <sstream>
#include <stdexcept>

#include "storage/records.hpp"

namespace drover::test {

TEST_CASE("an exception fails only its request, unless the store is damaged") {
  const ClientRequest request{{.request = RequestId{7}, .user = "ann", .host = "login"},
                              pack(Request(Explain{}))};
  std::ostringstream log;
  auto& sinks = spdlog::default_logger()->sinks();
  sinks.push_back(std::make_shared<spdlog::sinks::ostream_sink_mt>(log));
  const auto answer = answer_if_it_throws(
      request, [](const ClientRequest& /*request*/) { throw std::out_of_range("map::at"); });
  sinks.pop_back();

  CHECK(answer.value().request == RequestId{7});
  CHECK(std::get<Error>(answer.value().response.unpack().value()).fault == Fault::system);
  CHECK_THAT(log.str(),
             Catch::Contains("Explain by 'ann' on login failed with std::out_of_range: map::at"));
  CHECK_FALSE(answer_if_it_throws(request, [](const ClientRequest& /*request*/) {}));
  CHECK_THROWS_AS(answer_if_it_throws(
                      request, [](const ClientRequest& /*request*/) { throw StoreDamaged("bad"); }),
                  StoreDamaged);
}

}  // namespace drover::test
