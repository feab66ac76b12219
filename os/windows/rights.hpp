#pragma once

#include "os/windows/win32.hpp"

// Controls who may access a folder, and with whose rights a thread acts.
namespace drover::os {

// Entries of an access list, in the system's own notation (SDDL).
inline constexpr std::string_view kOwnerRights = "(A;OICI;FA;;;OW)";
/// Any user may list the folder itself, and nothing in it.
inline constexpr std::string_view kListingRights = "(A;;0x1200a9;;;AU)";

/// Makes a folder that inherits no rights, so that only the system, administrators and `entries`
/// have any. If the folder exists already, it must belong to the system, to administrators or to
/// this user, because anyone may make a folder in ProgramData.
Result<> make_guarded_folder(const Path& folder, std::string_view entries);

/// Removes a folder and its content. It follows no link, not even one that replaces a folder while
/// it works. Returns whether everything is gone.
bool remove_tree(const Path& path);

/// Returns text such as "S-1-5-18".
std::string to_string(PSID sid);

/// Returns one kind of information about a token, such as TokenUser.
std::vector<uint64_t> token_facts(HANDLE token, TOKEN_INFORMATION_CLASS kind);
std::string user_of(HANDLE token);
Handle own_token();

inline constexpr std::string_view kSystemSid = "S-1-5-18";
inline constexpr std::string_view kAdministratorsSid = "S-1-5-32-544";

/// A supervisor uses this variable to tell a courier the handle of the job's token.
inline constexpr const char* kJobTokenVariable = "DROVER_JOB_TOKEN";

/// Sets the token that AsJob takes on.
void set_job_token(HANDLE token);

}  // namespace drover::os
