#include "runtime/auth/owner_verifier.hpp"

#include <catch2/catch.hpp>

namespace drover::test {
namespace {

/// Starts to verify ann for the node n1. Her id on the host login is known to be 2001.
struct Verifying {
  Verifying() {
    accounts.on_door_joined("login", "login");
    accounts.on_door_joined("n1", "n1");
    verifier.verify({"ann", "login", "n1"}, UserId{2001});
  }

  GroupCache accounts;
  OwnerVerifier verifier{accounts};
};

}  // namespace

TEST_CASE_METHOD(Verifying, "an owner with the same id on the node is verified by the node alone") {
  CHECK(accounts.take_questions().at(0).first == "n1");
  verifier.on_answer("n1", "ann", UserId{2001});
  const AccountVerdict verdict = verifier.take_verdicts().at(0).second;
  CHECK(verdict.uid == UserId{2001});
  CHECK_FALSE(verdict.has_changed);
  CHECK(accounts.take_questions().empty());
}

TEST_CASE_METHOD(Verifying, "the submit host decides about an owner with another id on the node") {
  verifier.on_answer("n1", "ann", UserId{2999});
  CHECK(verifier.take_verdicts().empty());
  CHECK(accounts.take_questions().back().first == "login");

  const bool has_changed = GENERATE(false, true);
  verifier.on_answer("login", "ann", UserId{has_changed ? 2999U : 2001U});
  const AccountVerdict verdict = verifier.take_verdicts().at(0).second;
  CHECK(verdict.uid == UserId{2999});
  CHECK(verdict.has_changed == has_changed);
}

TEST_CASE_METHOD(Verifying, "a door that goes away does not leave a launch waiting") {
  for (const char* host : {"n1", "login"}) {
    CHECK(verifier.take_verdicts().empty());
    accounts.on_door_left(host);
    verifier.on_door_left(host);
  }
  CHECK_FALSE(verifier.take_verdicts().at(0).second.has_changed);
}

}  // namespace drover::test
