#compdef drover
# Asks the completion for bash, which is installed beside this file, so that there is only one list.

local script=${functions_source[_drover]:A:h:h:h}/bash-completion/completions/drover
local -a found=(${(f)"$(bash -c '. "$0"; _drover_words "$@"' $script "$PREFIX" $words[CURRENT-1] $words[2,CURRENT-1])"})
compadd -a found || _files
