// The PAM module that lets users in only where they have a job, and puts their sessions in that
// job. It runs inside sshd, so it leaves all of Drover's code to the program drover-session.

#include <fcntl.h>
#include <security/pam_ext.h>
#include <security/pam_modules.h>
#include <security/pam_modutil.h>
#include <spawn.h>
#include <sys/wait.h>
#include <syslog.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <optional>
#include <span>
#include <sstream>
#include <string>
#include <vector>

namespace {

struct ModuleOptions {
  std::string folder = "/var/lib/drover";
  std::string helper = DROVER_SESSION_PROGRAM;
  std::string groups;
};

std::optional<ModuleOptions> read_options(pam_handle_t* pam, std::span<const char*> words) {
  ModuleOptions options;
  for (const std::string word : words) {
    const size_t sign = word.find('=');
    const std::string name = word.substr(0, sign);
    if (sign == std::string::npos || (name != "folder" && name != "helper" && name != "groups")) {
      ::pam_syslog(pam, LOG_ERR,
                   "unknown option %s; there are groups=, folder= and helper=", word.c_str());
      return std::nullopt;
    }
    std::string& path = name == "folder" ? options.folder : options.helper;
    (name == "groups" ? options.groups : path) = word.substr(sign + 1);
  }
  return options;
}

bool is_in_any(pam_handle_t* pam, const char* user, const std::string& groups) {
  std::istringstream list(groups);
  for (std::string group; std::getline(list, group, ',');) {
    if (::pam_modutil_user_in_group_nam_nam(pam, user, group.c_str()) != 0) {
      return true;
    }
  }
  return false;
}

/// Returns whether the program succeeded.
bool run_helper(std::vector<std::string> words, std::string& output) {
  std::vector<char*> arguments(words.size() + 1);
  for (size_t i = 0; i < words.size(); ++i) {
    arguments[i] = words[i].data();
  }
  std::array<int, 2> ends{};
  if (::pipe2(ends.data(), O_CLOEXEC) != 0) {
    return false;
  }
  // The application's own handler could take the child's status.
  const struct sigaction usual{};
  struct sigaction saved{};
  ::sigaction(SIGCHLD, &usual, &saved);
  posix_spawn_file_actions_t actions;
  ::posix_spawn_file_actions_init(&actions);
  ::posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
  pid_t child = 0;
  const bool has_started = ::posix_spawn(&child, arguments[0], &actions, nullptr, arguments.data(),
                                         &arguments.back()) == 0;
  ::posix_spawn_file_actions_destroy(&actions);
  ::close(ends[1]);
  std::array<char, 1024> buffer{};
  for (ssize_t count = 0; (count = ::read(ends[0], buffer.data(), buffer.size())) > 0;) {
    output.append(buffer.data(), static_cast<size_t>(count));
  }
  ::close(ends[0]);
  int status = -1;
  while (has_started && ::waitpid(child, &status, 0) < 0 && errno == EINTR) {
  }
  ::sigaction(SIGCHLD, &saved, nullptr);
  output = has_started ? output : words[0] + " cannot be run\n";
  return status == 0;
}

/// The move is made when the session opens, because sshd may check the account in another process.
int admit(pam_handle_t* pam, std::span<const char*> words, bool moves_session) noexcept try {
  const char* user = nullptr;
  const passwd* account = ::pam_get_user(pam, &user, nullptr) == PAM_SUCCESS
                              ? ::pam_modutil_getpwnam(pam, user)
                              : nullptr;
  if (account == nullptr) {
    return PAM_USER_UNKNOWN;
  }
  if (account->pw_uid == 0) {
    return PAM_SUCCESS;
  }
  const std::optional<ModuleOptions> options = read_options(pam, words);
  if (!options || is_in_any(pam, user, options->groups)) {
    return options ? PAM_SUCCESS : PAM_SERVICE_ERR;
  }
  std::vector<std::string> command = {options->helper, options->folder, account->pw_name};
  if (moves_session) {
    command.push_back(std::to_string(::getpid()));
  }
  std::string output;
  if (!run_helper(std::move(command), output)) {
    const std::string why = output.substr(0, output.find('\n'));
    ::pam_syslog(pam, LOG_NOTICE, "refused %s: %s", user, why.c_str());
    ::pam_error(pam, "Access denied: %s.", why.c_str());
    return moves_session ? PAM_SESSION_ERR : PAM_PERM_DENIED;
  }
  std::istringstream lines(output);
  for (std::string variable; std::getline(lines, variable);) {
    ::pam_putenv(pam, variable.c_str());
  }
  return PAM_SUCCESS;
} catch (const std::exception& /*error*/) {
  return PAM_SYSTEM_ERR;
}

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
int pam_sm_acct_mgmt(pam_handle_t* pam, int /*flags*/, int count, const char** words) {
  return admit(pam, {words, static_cast<size_t>(count)}, false);
}

int pam_sm_open_session(pam_handle_t* pam, int /*flags*/, int count, const char** words) {
  return admit(pam, {words, static_cast<size_t>(count)}, true);
}

int pam_sm_close_session(pam_handle_t* /*pam*/, int /*flags*/, int /*count*/,
                         const char** /*words*/) {
  return PAM_SUCCESS;
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
