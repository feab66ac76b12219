#include "runtime/auth/owner_verifier.hpp"

#include <set>

namespace drover {

void OwnerVerifier::verify(const AccountCheck& check, std::optional<UserId> known_uid) {
  const std::string& node = check.node.value();
  ask(node, {node, {check.user, check.host}, known_uid});
}

void OwnerVerifier::on_answer(const std::string& host, const std::string& user,
                              std::optional<UserId> uid) {
  // They are taken out first, since the next question may go to the same host.
  std::vector<Verification> answered;
  while (auto entry = waiting_.extract({host, user})) {
    answered.push_back(std::move(entry.mapped()));
  }
  for (Verification& verification : answered) {
    advance(std::move(verification), uid);
  }
}

void OwnerVerifier::on_door_left(const std::string& host) {
  std::set<std::string> users;
  for (auto next = waiting_.lower_bound({host, ""});
       next != waiting_.end() && next->first.first == host; ++next) {
    users.insert(next->first.second);
  }
  for (const std::string& user : users) {
    on_answer(host, user, std::nullopt);
  }
}

void OwnerVerifier::ask(const std::string& host, Verification verification) {
  std::pair key(host, verification.verdict.user);
  if (waiting_.contains(key) || accounts_->ask(host, key.second)) {
    waiting_.emplace(std::move(key), std::move(verification));
  } else {
    advance(std::move(verification), std::nullopt);
  }
}

void OwnerVerifier::advance(Verification verification, std::optional<UserId> uid) {
  AccountVerdict& verdict = verification.verdict;
  if (std::exchange(verification.has_heard_node, true)) {
    verdict.has_changed = uid && uid != verification.known_uid;
  } else {
    verdict.uid = uid;
    if (verification.known_uid && uid != verification.known_uid) {
      const std::string submit_host = verdict.submit_host;
      ask(submit_host, std::move(verification));
      return;
    }
  }
  verdicts_.emplace_back(std::move(verification.node), std::move(verdict));
}

}  // namespace drover
