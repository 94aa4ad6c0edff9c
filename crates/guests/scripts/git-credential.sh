# shellcheck shell=sh disable=SC2034
# git's credential helper. Before this come `within`, which reads $here, and `choose`, which sets the login for $host.

set +ax
request=$(cat)
field() { printf '%s\n' "$request" | sed -n "s/^$1=//p" | tail -n 1; }
host=$(field host | tr '[:upper:]' '[:lower:]')
host=${host%:443}
unset user token basic
user='' token='' basic=''

# git starts a helper at the top of the working tree. For a clone, only GIT_DIR tells where that will be.
here=$(pwd -P)
if repository=$(cd "${GIT_DIR:-.}" 2>/dev/null && pwd -P); then
    link=$([ ! -f .git ] || sed -n 's/^gitdir: //p' .git)
    [ "$(cd "${link:-/}" 2>/dev/null && pwd -P)" = "$repository" ] || here=$repository
fi
[ "$(field protocol)" != https ] || choose

# The user's own helpers become options for git. One that comes after ours would be asked to save the token.
operation=$1 is_past='' rival=''
set --
while IFS='	' read -r origin setting; do
    case $origin in
    '') ;;
    *hushgate/gitconfig | *hushgate/gitconfig\") is_past=1 ;;
    *)
        set -- "$@" -c "${setting%% *}=${setting#* }"
        [ -z "$is_past" ] || [ -z "${setting#* }" ] || rival=$origin
        ;;
    esac
done <<END
$(git config --show-origin --get-regexp '^credential\.(.*\.)?helper$')
END

if [ -z "$token" ]; then
    case $operation in get) action=fill ;; store) action=approve ;; erase) action=reject ;; *) exit 0 ;; esac
    [ $# = 0 ] || printf '%s\n' "$request" | git -c credential.helper= "$@" credential "$action" || echo quit=1
elif [ "$operation" != get ]; then
    exit 0
elif [ -z "$rival" ]; then
    printf 'username=%s\npassword=%s\n' "$user" "$token"
elif printf '%s\n' "$request" | grep -qxF 'capability[]=authtype'; then
    printf 'capability[]=authtype\nauthtype=Basic\ncredential=%s\nephemeral=1\nusername=%s\n' "$basic" "$user"
else
    echo "hushgate: the token was not given out, because the credential helper in $rival could save it" >&2
    echo quit=1
fi
