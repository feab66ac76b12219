#pragma once

#include <pmix_server.h>

#include <deque>
#include <map>
#include <mutex>
#include <string>
#include <vector>

#include "agent/pmi/fences.hpp"
#include "agent/pmi/messages.hpp"

namespace drover::pmi {

/// Does what libpmix asks of its host: fences, fetching a task's data from another node, and
/// aborts. The library calls it from a thread of its own. Its callbacks carry no context, so a
/// process can have only one Host.
class Host {
 public:
  /// Messages for the step's process are written to `link`.
  Host(PmiLayout layout, int link);
  Host(const Host&) = delete;
  Host& operator=(const Host&) = delete;

  static pmix_server_module_t callbacks();

  void send(const Message& message);
  /// Takes a message from another node.
  void receive(Message message);

 private:
  /// How to give data to the library, which is waiting for it.
  struct Answer {
    pmix_modex_cbfunc_t function = nullptr;
    void* context = nullptr;

    void give(pmix_status_t status, std::string data) const;
  };

  [[nodiscard]] bool is_in_step(const pmix_proc_t& process) const;
  pmix_status_t fence(const std::vector<pmix_proc_t>& processes, std::string data, Answer answer);
  pmix_status_t fetch(const pmix_proc_t& process, Answer answer);
  void add_share(FenceShare share);
  void answer_request(const DataRequest& request);
  void take_reply(DataReply reply);

  const PmiLayout layout_;
  int link_;
  std::mutex link_mutex_;
  std::mutex mutex_;  ///< It guards the members below.
  Fences fences_;
  std::map<std::vector<uint32_t>, std::deque<Answer>> fence_answers_;
  std::multimap<uint32_t, Answer> fetch_answers_;
};

}  // namespace drover::pmi
