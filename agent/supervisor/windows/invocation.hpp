#pragma once

#include "os/windows/launch.hpp"

// Turns a job's script or command into a command line that keeps each argument intact.
namespace drover {

/// Gives a script the line ends and the encoding that its interpreter needs. In a batch file it
/// also turns the directives into comments.
std::string script_for_windows(std::string_view script, bool is_powershell);

/// Runs the script that DROVER_SCRIPT names, and exits with the code of the last program that the
/// script ran. By itself, `powershell -File` exits with 0 unless the script says `exit` or throws.
///
/// PowerShell sets no code for a command that it cannot find, and only adds to its list of errors.
/// So the runner exits with 127 if the newest error is of that kind and arose in the script's last
/// statement. A statement that contains `try` or `exit` is trusted to have dealt with the error.
inline constexpr std::string_view kPowerShellRunner = R"ps($global:LASTEXITCODE = 0
& $env:DROVER_SCRIPT @args
if (!$? -and !$LASTEXITCODE) { exit 1 }
if ($LASTEXITCODE) { exit $LASTEXITCODE }
if (!$Error.Count -or $Error[0].FullyQualifiedErrorId -ne 'CommandNotFoundException') { exit 0 }
$at = $Error[0].InvocationInfo
$parser = [Management.Automation.Language.Parser]
$tree = $parser::ParseFile($env:DROVER_SCRIPT, [ref]$null, [ref]$null)
$last = @($tree.EndBlock.Statements)[-1]
if (!$last -or $at.ScriptName -ne $tree.Extent.File) { exit 0 }
$lines = $at.ScriptLineNumber - $last.Extent.StartLineNumber
$columns = $at.OffsetInLine - $last.Extent.StartColumnNumber
if ($lines -lt 0 -or ($lines -eq 0 -and $columns -lt 0)) { exit 0 }
if ($last.Find({ $args[0].GetType().Name -match '^(Try|Exit)StatementAst$' }, $true)) { exit 0 }
exit 127
)ps";

/// Finds `words.front()` as cmd.exe would, from the directory and the variables in `launch`, and
/// fills in the program and its command line. A .bat, .cmd or .ps1 file is run by its interpreter.
/// For a .ps1 file, the file `runner` must hold kPowerShellRunner.
Result<> invoke(std::vector<std::string> words, const os::Path& runner, os::Launch& launch);

}  // namespace drover
