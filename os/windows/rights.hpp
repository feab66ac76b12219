#pragma once

#include "os/windows/win32.hpp"

// Who may touch a folder, and in whose name a thread acts.
namespace drover::os {

// Entries of an access list, in the system's own notation (SDDL).
inline constexpr std::string_view kOwnerRights = "(A;OICI;FA;;;OW)";
/// Any user may list the folder itself, and nothing in it.
inline constexpr std::string_view kListingRights = "(A;;0x1200a9;;;AU)";

/// Makes a folder that inherits no rights: only the system, administrators and `entries` have any.
/// One that is there already must belong to the system, to administrators or to this user, since
/// anyone may make a folder in ProgramData.
Result<> make_guarded_folder(const Path& folder, std::string_view entries);

/// Follows no link, even one that takes a folder's place meanwhile. Returns whether all is gone.
bool remove_tree(const Path& path);

/// As "S-1-5-18".
std::string to_string(PSID sid);

/// What a token says of one kind, such as TokenUser.
std::vector<uint64_t> token_facts(HANDLE token, TOKEN_INFORMATION_CLASS kind);
std::string user_of(HANDLE token);
Handle own_token();

inline constexpr std::string_view kSystemSid = "S-1-5-18";
inline constexpr std::string_view kAdministratorsSid = "S-1-5-32-544";

/// By which a supervisor tells a courier the handle of its job's token.
inline constexpr const char* kJobTokenVariable = "DROVER_JOB_TOKEN";

/// Makes AsJob take on this token.
void work_for(HANDLE token);

}  // namespace drover::os
