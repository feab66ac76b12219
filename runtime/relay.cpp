#include "runtime/relay.hpp"

#include <algorithm>

namespace drover {
namespace {

constexpr Bytes kLoadPerUser = mebibytes(128);
constexpr Bytes kLoad = mebibytes(1024);
/// What any call counts as besides its body, which bounds their number too.
constexpr Bytes kCallCost = kibibytes(2);

}  // namespace

Relay::Venue Relay::venue_of(const std::string& user, Helper helper) {
  if (helper.service == Service::files) {
    helper.job = {};  // One helper serves all of a user's jobs.
  } else if (helper.service == Service::terminal) {
    helper.host.clear();
  }
  return {user, std::move(helper)};
}

bool Relay::admit(const ReturnAddress& from, const Venue& venue, Bytes size) {
  const uint64_t cost = size.count + kCallCost.count;
  Bytes& own = load_by_user_[venue.first];
  // Helpers get the last of the room, since only they can make more.
  const uint64_t headroom = size.count == 0 ? 0 : kLoadPerUser.count / 4;
  if (own.count + cost + headroom > kLoadPerUser.count ||
      load_.count + cost + headroom > kLoad.count) {
    replies_.push_back(reply(from, Error{Fault::busy, "too many transfers are under way"}));
    return false;
  }
  own.count += cost;
  load_.count += cost;
  venues_by_client_[from.origin].insert(venue);
  return true;
}

void Relay::discharge(const std::string& user, Bytes size) {
  load_by_user_.at(user).count -= size.count + kCallCost.count;
  load_.count -= size.count + kCallCost.count;
}

template <class Test>
void Relay::drop_questions(const Venue& venue, Meeting& meeting, Test should_drop) {
  std::erase_if(meeting.questions, [&](const Question& question) {
    const bool is_dropped = should_drop(question);
    if (is_dropped) {
      discharge(venue.first, {question.body.size()});
    }
    return is_dropped;
  });
}

void Relay::ask(const ReturnAddress& from, const Caller& caller, Ask ask) {
  const Venue venue = venue_of(caller.user, ask.helper);
  if (admit(from, venue, {ask.body.size()})) {
    meetings_[venue].questions.push_back({caller.key, ask.helper.job, from, std::move(ask.body)});
    advance(venue);
  }
}

void Relay::listen(const ReturnAddress& from, const Caller& caller, const Listen& listen) {
  const Venue venue = venue_of(caller.user, {listen.service, listen.job, caller.host});
  if (admit(from, venue, {})) {
    Meeting& meeting = meetings_[venue];
    meeting.listening.push_back(from);
    meeting.helpers.insert(from.origin);
    meeting.is_summoned = false;
    advance(venue);
  }
}

void Relay::respond(const ReturnAddress& from, const Caller& caller, Respond respond) {
  replies_.push_back(reply(from, Done{}));
  const auto venues = venues_by_client_.find(from.origin);
  if (venues == venues_by_client_.end()) {
    return;  // The question will be asked again.
  }
  for (const Venue& venue : venues->second) {
    if (const auto meeting = meetings_.find(venue);
        meeting != meetings_.end() && venue.first == caller.user) {
      drop_questions(venue, meeting->second, [&](const Question& question) {
        const bool is_answered =
            question.ticket == respond.ticket && question.taken_by == from.origin;
        if (is_answered) {
          replies_.push_back(reply(question.asker, Relayed{.body = respond.body}));
        }
        return is_answered;
      });
    }
  }
}

void Relay::give_up(const std::string& user, const Helper& helper, const Error& why) {
  const Venue venue = venue_of(user, helper);
  if (const auto meeting = meetings_.find(venue); meeting != meetings_.end()) {
    drop_questions(venue, meeting->second, [&](const Question& question) {
      replies_.push_back(reply(question.asker, why));
      return true;
    });
    advance(venue);
  }
}

void Relay::on_client_left(const Origin& client) {
  const auto venues = venues_by_client_.extract(client);
  if (venues.empty()) {
    return;
  }
  for (const Venue& venue : venues.mapped()) {
    Meeting& meeting = meetings_[venue];
    drop_questions(venue, meeting, [&](const Question& one) { return one.asker.origin == client; });
    for (size_t gone = std::erase_if(
             meeting.listening, [&](const ReturnAddress& one) { return one.origin == client; });
         gone > 0; --gone) {
      discharge(venue.first, {});
    }
    meeting.helpers.erase(client);
    for (Question& question : meeting.questions) {
      question.taken_by = question.taken_by == client ? std::nullopt : question.taken_by;
    }
    advance(venue);
  }
}

void Relay::on_door_left(const std::string& door, const std::string& host) {
  std::vector<Venue> stranded;
  for (const auto& [venue, meeting] : meetings_) {
    if (venue.second.service == Service::files && venue.second.host == host) {
      stranded.push_back(venue);
    }
  }
  for (const auto& [user, helper] : stranded) {
    give_up(user, helper, {Fault::unreachable, "the door on " + host + " has gone"});
  }
  for (auto next = venues_by_client_.lower_bound({door, ConnectionId{}});
       next != venues_by_client_.end() && next->first.first == door;) {
    on_client_left(Origin((next++)->first));
  }
}

bool Relay::has_question(const Caller& caller, const Helper& helper) const {
  const auto meeting = meetings_.find(venue_of(caller.user, helper));
  return meeting != meetings_.end() &&
         std::ranges::count(meeting->second.questions, caller.key, &Question::ticket) > 0;
}

bool Relay::is_expected(const std::string& user, const std::string& host) const {
  const auto meeting = meetings_.find(venue_of(user, {.host = host}));
  return meeting != meetings_.end() && !meeting->second.questions.empty();
}

void Relay::advance(const Venue& venue) {
  Meeting& meeting = meetings_.at(venue);
  for (auto question = meeting.questions.begin();
       question != meeting.questions.end() && !meeting.listening.empty(); ++question) {
    if (!question->taken_by) {
      const ReturnAddress& helper = meeting.listening.front();
      question->taken_by = helper.origin;
      replies_.push_back(reply(helper, Relayed{question->ticket, question->job, question->body}));
      meeting.listening.pop_front();
      discharge(venue.first, {});
    }
  }
  if (!meeting.helpers.empty()) {
    return;
  }
  if (meeting.questions.empty()) {
    meetings_.erase(venue);
  } else if (venue.second.service == Service::files && !std::exchange(meeting.is_summoned, true)) {
    summons_.push_back({venue.second.host, venue.first});
  }
}

}  // namespace drover
