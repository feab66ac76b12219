#include "runtime/gateway/relay.hpp"

#include <algorithm>

namespace drover {
namespace {

constexpr Bytes kLoadPerUser = mebibytes(128);
constexpr Bytes kLoad = mebibytes(1024);
/// Each call is charged this much besides its body, so that the limits on bytes also bound the
/// number of calls.
constexpr Bytes kCallCost = kibibytes(2);

}  // namespace

Relay::ChannelKey Relay::key_of_channel(const std::string& user, Helper helper) {
  if (helper.service == Service::files) {
    helper.job = {};  // One helper serves all of a user's jobs.
  } else if (helper.service == Service::terminal) {
    helper.host.clear();
  }
  return {user, std::move(helper)};
}

bool Relay::admit(const ReturnAddress& from, const ChannelKey& key, Bytes size) {
  const uint64_t cost = size.count + kCallCost.count;
  Bytes& own = load_by_user_[key.first];
  // The last of the room is kept for calls with no body, such as a helper's Listen, because only
  // helpers can free room by answering.
  const uint64_t headroom = size.count == 0 ? 0 : kLoadPerUser.count / 4;
  if (own.count + cost + headroom > kLoadPerUser.count ||
      load_.count + cost + headroom > kLoad.count) {
    replies_.push_back(reply(from, Error{Fault::busy, "too many transfers are under way"}));
    return false;
  }
  own.count += cost;
  load_.count += cost;
  channels_by_client_[from.client].insert(key);
  return true;
}

void Relay::release_load(const std::string& user, Bytes size) {
  load_by_user_.at(user).count -= size.count + kCallCost.count;
  load_.count -= size.count + kCallCost.count;
}

template <class Test>
void Relay::drop_questions(const ChannelKey& key, Channel& channel, Test should_drop) {
  std::erase_if(channel.questions, [&](const Question& question) {
    const bool is_dropped = should_drop(question);
    if (is_dropped) {
      release_load(key.first, {question.body.size()});
    }
    return is_dropped;
  });
}

void Relay::ask(const ReturnAddress& from, const Caller& caller, Ask ask) {
  const ChannelKey key = key_of_channel(caller.user, ask.helper);
  if (admit(from, key, {ask.body.size()})) {
    channels_[key].questions.push_back({caller.key, ask.helper.job, from, std::move(ask.body)});
    advance(key);
  }
}

void Relay::listen(const ReturnAddress& from, const Caller& caller, const Listen& listen) {
  const ChannelKey key = key_of_channel(caller.user, {listen.service, listen.job, caller.host});
  if (admit(from, key, {})) {
    Channel& channel = channels_[key];
    channel.listening.push_back(from);
    channel.helpers.insert(from.client);
    channel.is_helper_starting = false;
    advance(key);
  }
}

void Relay::respond(const ReturnAddress& from, const Caller& caller, Respond respond) {
  replies_.push_back(reply(from, Done{}));
  const auto keys = channels_by_client_.find(from.client);
  if (keys == channels_by_client_.end()) {
    return;  // The helper's connection is new, so the asker will repeat the question.
  }
  for (const ChannelKey& key : keys->second) {
    if (const auto channel = channels_.find(key);
        channel != channels_.end() && key.first == caller.user) {
      drop_questions(key, channel->second, [&](const Question& question) {
        const bool is_answered =
            question.ticket == respond.ticket && question.taken_by == from.client;
        if (is_answered) {
          replies_.push_back(reply(question.asker, Relayed{.body = respond.body}));
        }
        return is_answered;
      });
    }
  }
}

void Relay::give_up(const std::string& user, const Helper& helper, const Error& why) {
  const ChannelKey key = key_of_channel(user, helper);
  if (const auto channel = channels_.find(key); channel != channels_.end()) {
    drop_questions(key, channel->second, [&](const Question& question) {
      replies_.push_back(reply(question.asker, why));
      return true;
    });
    advance(key);
  }
}

void Relay::on_client_left(const ClientId& client) {
  const auto keys = channels_by_client_.extract(client);
  if (keys.empty()) {
    return;
  }
  for (const ChannelKey& key : keys.mapped()) {
    Channel& channel = channels_[key];
    drop_questions(key, channel, [&](const Question& one) { return one.asker.client == client; });
    for (size_t gone = std::erase_if(
             channel.listening, [&](const ReturnAddress& one) { return one.client == client; });
         gone > 0; --gone) {
      release_load(key.first, {});
    }
    channel.helpers.erase(client);
    for (Question& question : channel.questions) {
      question.taken_by = question.taken_by == client ? std::nullopt : question.taken_by;
    }
    advance(key);
  }
}

void Relay::on_door_left(const std::string& door, const std::string& host) {
  std::vector<ChannelKey> stranded;
  for (const auto& [key, channel] : channels_) {
    if (key.second.service == Service::files && key.second.host == host) {
      stranded.push_back(key);
    }
  }
  for (const auto& [user, helper] : stranded) {
    give_up(user, helper, {Fault::unreachable, "the door on " + host + " has gone"});
  }
  for (auto next = channels_by_client_.lower_bound({door, ConnectionId{}});
       next != channels_by_client_.end() && next->first.first == door;) {
    on_client_left(ClientId((next++)->first));
  }
}

bool Relay::has_question(const Caller& caller, const Helper& helper) const {
  const auto channel = channels_.find(key_of_channel(caller.user, helper));
  return channel != channels_.end() &&
         std::ranges::count(channel->second.questions, caller.key, &Question::ticket) > 0;
}

bool Relay::has_file_question(const std::string& user, const std::string& host) const {
  const auto channel = channels_.find(key_of_channel(user, {.host = host}));
  return channel != channels_.end() && !channel->second.questions.empty();
}

void Relay::advance(const ChannelKey& key) {
  Channel& channel = channels_.at(key);
  for (auto question = channel.questions.begin();
       question != channel.questions.end() && !channel.listening.empty(); ++question) {
    if (!question->taken_by) {
      const ReturnAddress& helper = channel.listening.front();
      question->taken_by = helper.client;
      replies_.push_back(reply(helper, Relayed{question->ticket, question->job, question->body}));
      channel.listening.pop_front();
      release_load(key.first, {});
    }
  }
  if (!channel.helpers.empty()) {
    return;
  }
  if (channel.questions.empty()) {
    channels_.erase(key);
  } else if (key.second.service == Service::files &&
             !std::exchange(channel.is_helper_starting, true)) {
    helpers_to_start_.push_back({key.second.host, key.first});
  }
}

}  // namespace drover
